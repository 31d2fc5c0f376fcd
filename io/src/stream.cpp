#include <weft/coro/detail/checks.hpp>
#include <weft/io/stream.hpp>

#include "single_step.hpp"
#include "sockets/socket.hpp"
#include "transfer.hpp"

namespace weft::io {

detail::io_task<std::size_t> stream::read_some(mutable_buffer buffer) {
  return detail::selectable_step<detail::read_step>(state(), buffer.bytes());
}

task<> stream::read_exactly(mutable_buffer buffer) {
  return detail::read_exactly(state(), buffer.bytes(), std::nullopt);
}

task<std::size_t> stream::write_some(const_buffer buffer) {
  return detail::write_some(state(), detail::piece_of(buffer.bytes()));
}

task<> stream::write_all(const_buffer buffer) {
  return detail::write_all(state(), detail::piece_of(buffer.bytes()), std::nullopt);
}

task<> stream::write_all(std::span<const const_buffer> buffers) {
  return detail::write_all(state(), detail::pieces_of(buffers));
}

void socket_stream::shutdown_write() {
  detail::call_on(state(), "shutdown_write", [](int fd) { return ::shutdown(fd, SHUT_WR); });
}

void socket_stream::abort() noexcept {
  if (state() != nullptr) state()->release_with_reset();
}

void socket_stream::set_send_buffer_size(int bytes) {
  detail::above_zero(bytes, "the send buffer's size");
  detail::set_option(state(), "set_send_buffer_size", SOL_SOCKET, SO_SNDBUF, bytes);
}

void socket_stream::set_receive_buffer_size(int bytes) {
  detail::above_zero(bytes, "the receive buffer's size");
  detail::set_option(state(), "set_receive_buffer_size", SOL_SOCKET, SO_RCVBUF, bytes);
}

}  // namespace weft::io
