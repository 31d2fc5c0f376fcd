#include <algorithm>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include <weft/io/udp.hpp>

#include "sockets/socket.hpp"
#include "transfer.hpp"

namespace weft::detail {
namespace {

/// A larger batch saves no more, and would keep other tasks from their turns.
constexpr std::size_t most_datagrams_per_call = 64;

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

/// What the `msghdr` of a datagram to send points to.
class send_slot {
 public:
  explicit send_slot(const io::outgoing_datagram& outgoing) noexcept
      : payload_(piece_of(outgoing.buffer.bytes())) {
    if (outgoing.remote.has_value()) remote_.emplace(*outgoing.remote);
  }

  msghdr message() noexcept { return message_of(payload_, remote_ ? &*remote_ : nullptr); }

  /// `use.check`, naming where the datagram was to go.
  status check(const descriptor_use& use, int result) const {
    if (result >= 0 || result == -ECANCELED || !remote_) return use.check(result);
    return use.failure(code_of(result), 0, "to " + remote_->to_endpoint().to_string());
  }

 private:
  iovec payload_;
  std::optional<socket_address> remote_;
};

/// The same for a datagram to receive.
class receive_slot {
 public:
  explicit receive_slot(io::mutable_buffer room) noexcept : room_(piece_of(room.bytes())) {}

  msghdr message() noexcept { return message_of(room_, &sender_); }

  [[nodiscard]] io::datagram describe(const msghdr& filled, std::size_t size) const noexcept {
    return {.size = size,
            .truncated = (filled.msg_flags & MSG_TRUNC) != 0,
            .sender = sender_.to_endpoint()};
  }

 private:
  iovec room_;
  socket_address sender_;
};

class send_step : public descriptor_use {
 public:
  send_step(descriptor_state* socket, const io::outgoing_datagram& outgoing) noexcept
      : descriptor_use(socket, "send from"), slot_(outgoing) {}

  io_request next() noexcept { return request(opcode::send_message, &message_); }
  status check(int result) const { return slot_.check(*this, result); }
  static void take(int /*result*/) noexcept {}

 private:
  send_slot slot_;
  msghdr message_ = slot_.message();
};

class receive_step : public descriptor_use {
 public:
  receive_step(descriptor_state* socket, std::span<std::byte> room) noexcept
      : descriptor_use(socket, "receive"), slot_(room) {}

  io_request next() noexcept { return request(opcode::receive_message, &message_); }
  [[nodiscard]] io::datagram take(int result) const {
    return slot_.describe(message_, static_cast<std::size_t>(result));
  }

 private:
  receive_slot slot_;
  msghdr message_ = slot_.message();
};

/// For as much of `list` as one call takes.
template <class Slot, class Element>
std::vector<Slot> slots_for(std::span<const Element> list) {
  const std::span batch = list.first(std::min(list.size(), most_datagrams_per_call));
  return std::vector<Slot>(batch.begin(), batch.end());
}

/// One call for all the `slots`, which must outlive it.
template <class Slot, opcode Code>
class batch_step : public descriptor_use {
 public:
  batch_step(descriptor_state* socket, const char* call, std::span<Slot> slots)
      : descriptor_use(socket, call), slots_(slots) {
    messages_.reserve(slots.size());
    for (Slot& each : slots) messages_.push_back({.msg_hdr = each.message(), .msg_len = 0});
  }

  io_request next() noexcept {
    io_request step = request(messages_.empty() ? opcode::nothing : Code, messages_.data());
    step.size = static_cast<std::uint32_t>(messages_.size());
    return step;
  }

 protected:
  std::span<Slot> slots_;
  std::vector<mmsghdr> messages_;
};

class send_many_step : public batch_step<send_slot, opcode::send_messages> {
 public:
  send_many_step(descriptor_state* socket, std::span<send_slot> slots)
      : batch_step(socket, "send from", slots) {}

  status check(int result) const {
    return slots_.empty() ? descriptor_use::check(result) : slots_.front().check(*this, result);
  }
  static std::size_t take(int result) noexcept { return static_cast<std::size_t>(result); }
};

class receive_many_step : public batch_step<receive_slot, opcode::receive_messages> {
 public:
  receive_many_step(descriptor_state* socket, std::span<receive_slot> slots)
      : batch_step(socket, "receive", slots) {
    received_.reserve(slots.size());  // So that nothing allocates once a datagram is taken.
  }

  std::vector<io::datagram> take(int result) noexcept {
    for (std::size_t i = 0; std::cmp_less(i, result); ++i) {
      received_.push_back(slots_[i].describe(messages_[i].msg_hdr, messages_[i].msg_len));
    }
    return std::move(received_);
  }

 private:
  std::vector<io::datagram> received_;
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
  return detail::run_step<detail::send_step>(state(), outgoing_datagram{buffer, remote});
}

task<> udp_socket::send(const_buffer buffer) {
  return detail::run_step<detail::send_step>(state(), outgoing_datagram{buffer, std::nullopt});
}

task<std::size_t> udp_socket::send_many(std::span<const outgoing_datagram> datagrams) {
  return detail::run_step<detail::send_many_step>(state(),
                                                  detail::slots_for<detail::send_slot>(datagrams));
}

detail::io_task<datagram> udp_socket::receive_from(mutable_buffer buffer) {
  return detail::selectable_step<detail::receive_step>(state(), buffer.bytes());
}

task<std::vector<datagram>> udp_socket::receive_many(std::span<const mutable_buffer> buffers) {
  if (buffers.empty()) throw std::invalid_argument("weft: receive_many was given no buffer");
  return detail::run_step<detail::receive_many_step>(
      state(), detail::slots_for<detail::receive_slot>(buffers));
}

endpoint udp_socket::local_endpoint() const { return detail::local_endpoint_of(state()); }

}  // namespace weft::io
