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

class send_step : public descriptor_use {
 public:
  send_step(descriptor_state* socket, iovec payload, std::optional<io::endpoint> remote) noexcept
      : descriptor_use(socket, "send from"),
        payload_(payload),
        remote_(remote),
        peer_(remote.value_or(io::endpoint())),
        message_(message_of(payload_, remote.has_value() ? &peer_ : nullptr)) {}

  io_request next() noexcept { return request(opcode::send_message, &message_); }
  status check(int result) const {
    if (result >= 0 || result == -ECANCELED || !remote_) return descriptor_use::check(result);
    return failure(code_of(result), 0, "to " + remote_->to_string());
  }
  static void take(int /*result*/) noexcept {}

 private:
  iovec payload_;
  std::optional<io::endpoint> remote_;
  socket_address peer_;
  msghdr message_;
};

class receive_step : public descriptor_use {
 public:
  receive_step(descriptor_state* socket, std::span<std::byte> room) noexcept
      : descriptor_use(socket, "receive"),
        room_(piece_of(room)),
        message_(message_of(room_, &peer_)) {}

  io_request next() noexcept { return request(opcode::receive_message, &message_); }
  [[nodiscard]] io::datagram take(int result) const {
    return {.size = static_cast<std::size_t>(result),
            .truncated = (message_.msg_flags & MSG_TRUNC) != 0,
            .sender = peer_.to_endpoint()};
  }

 private:
  iovec room_;
  socket_address peer_;
  msghdr message_;
};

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
  detail::descriptor_use use(state().get(), "connect");
  use.begin().throw_if_failed();
  const detail::socket_address peer(remote);
  const int result = detail::result_of(::connect(use.fd(), peer.get(), peer.length));
  if (result < 0) use.failure(detail::code_of(result), 0, "to " + remote.to_string()).raise();
}

task<> udp_socket::send_to(const_buffer buffer, const endpoint& remote) {
  return detail::run_step<detail::send_step>(state(), detail::piece_of(buffer.bytes()), remote);
}

task<> udp_socket::send(const_buffer buffer) {
  return detail::run_step<detail::send_step>(state(), detail::piece_of(buffer.bytes()),
                                             std::nullopt);
}

detail::io_task<datagram> udp_socket::receive_from(mutable_buffer buffer) {
  return detail::selectable_step<detail::receive_step>(state(), buffer.bytes());
}

endpoint udp_socket::local_endpoint() const { return detail::local_endpoint_of(state()); }

}  // namespace weft::io
