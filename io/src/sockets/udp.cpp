#include <optional>

#include <weft/io/udp.hpp>

#include "sockets/socket.hpp"
#include "transfer.hpp"

namespace weft::detail {
namespace {

/// `peer` may be null.
msghdr message_of(iovec& payload, socket_address* peer) noexcept {
  msghdr message{};
  message.msg_iov = &payload;
  message.msg_iovlen = 1;
  if (peer != nullptr) {
    message.msg_name = peer->get();
    message.msg_namelen = peer->length;
  }
  return message;
}

task<> send_datagram(shared_descriptor socket, iovec payload, std::optional<io::endpoint> remote) {
  const descriptor_use use(socket, "send from");
  socket_address peer(remote.value_or(io::endpoint()));
  msghdr message = message_of(payload, remote.has_value() ? &peer : nullptr);
  const int result = co_await io_call(use.request(opcode::send_message, &message));
  if (result < 0 && result != -ECANCELED && remote.has_value()) {
    use.fail(code_of(result), 0, "to " + remote->to_string());
  }
  use.check(result);
}

task<io::datagram> receive_datagram(shared_descriptor socket, iovec room) {
  const descriptor_use use(socket, "receive");
  socket_address peer;
  msghdr message = message_of(room, &peer);
  const int result = co_await io_call(use.request(opcode::receive_message, &message));
  co_return io::datagram{.size = use.check(result),
                         .truncated = (message.msg_flags & MSG_TRUNC) != 0,
                         .sender = peer.to_endpoint()};
}

}  // namespace
}  // namespace weft::detail

namespace weft::io {

udp_socket udp_socket::bind(std::string_view host, int port, udp_options options) {
  return bind(endpoint(host, port), options);
}

udp_socket udp_socket::bind(const endpoint& local, udp_options options) {
  detail::socket_binder socket(detail::socket_address(local), SOCK_DGRAM, local.to_string());
  socket.set_sharing(options.reuse_address, options.reuse_port, options.v6_only);
  socket.set(SOL_SOCKET, SO_BROADCAST, options.broadcast);
  return detail::handle_access::make<udp_socket>(socket.bind());
}

udp_socket udp_socket::adopt(int fd) {
  return detail::handle_access::make<udp_socket>(
      detail::adopt_socket(fd, detail::socket_role::udp));
}

void udp_socket::connect(const endpoint& remote) {
  const detail::descriptor_use use(state(), "connect");
  const detail::socket_address peer(remote);
  const int result = detail::result_of(::connect(use.fd(), peer.get(), peer.length));
  if (result < 0) use.fail(detail::code_of(result), 0, "to " + remote.to_string());
}

task<> udp_socket::send_to(const_buffer buffer, const endpoint& remote) {
  return detail::send_datagram(state(), detail::piece_of(buffer.bytes()), remote);
}

task<> udp_socket::send(const_buffer buffer) {
  return detail::send_datagram(state(), detail::piece_of(buffer.bytes()), std::nullopt);
}

task<datagram> udp_socket::receive_from(mutable_buffer buffer) {
  return detail::receive_datagram(state(), detail::piece_of(buffer.bytes()));
}

endpoint udp_socket::local_endpoint() const { return detail::local_endpoint_of(state()); }

}  // namespace weft::io
