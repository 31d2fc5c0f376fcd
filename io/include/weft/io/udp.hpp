#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <weft/coro/task.hpp>
#include <weft/io/buffer.hpp>
#include <weft/io/endpoint.hpp>
#include <weft/io/handle.hpp>

namespace weft::io {

struct udp_options {
  /// SO_REUSEADDR and SO_REUSEPORT.
  bool reuse_address = false;
  bool reuse_port = false;
  /// A socket on "::" refuses IPv4.
  bool v6_only = false;
  /// SO_BROADCAST: it may send to a broadcast address.
  bool broadcast = false;
};

/// What `udp_socket::receive_from` or `receive_many` got.
struct datagram {
  /// The bytes that are in the buffer.
  std::size_t size = 0;
  /// The datagram was larger than the buffer, and the rest is lost.
  bool truncated = false;
  endpoint sender{};
};

/// What `udp_socket::send_many` sends.
struct outgoing_datagram {
  const_buffer buffer{};
  /// Empty for the peer that `connect` has set.
  std::optional<endpoint> remote{};
};

/// A UDP socket. Any number of tasks may send and receive at once. `handle` says where they resume
/// and what cancellation does.
class udp_socket : public handle {
 public:
  udp_socket() noexcept = default;

  /// `host` is what `endpoint` takes. Port 0 picks a free one.
  [[nodiscard]] static udp_socket bind(std::string_view host, int port, udp_options options = {});
  [[nodiscard]] static udp_socket bind(const endpoint& local, udp_options options = {});

  /// Takes over a UDP socket. If that throws, `fd` stays yours.
  [[nodiscard]] static udp_socket adopt(int fd);

  /// Sets the peer of `send`, and drops datagrams from anyone else.
  void connect(const endpoint& remote);

  /// Send one datagram, whole or not at all.
  task<> send_to(const_buffer buffer, const endpoint& remote);
  task<> send(const_buffer buffer);

  /// Sends from the front of the list with one system call, and returns how many went: at least one
  /// unless the list is empty, and at most 64. Call it again for the rest. The list is copied, but
  /// not the bytes.
  ///
  /// It throws only if it has sent none, so an error is about the first. One that fails later ends
  /// the batch, and fails again at the front of the next. But Linux drops a peer's refusal that it
  /// meets in mid-batch; a `send` or a receive is the way to learn of those.
  task<std::size_t> send_many(std::span<const outgoing_datagram> datagrams);

  /// Waits for one datagram.
  detail::io_task<datagram> receive_from(mutable_buffer buffer);

  /// Waits for one datagram, and with the same system call takes those behind it: one for each of
  /// the `buffers`, and at most 64. Element `i` of the result describes buffer `i`. The list is
  /// copied; an empty one throws `std::invalid_argument`.
  ///
  /// It throws only if it has taken none. An error in mid-batch is kept for the next call.
  task<std::vector<datagram>> receive_many(std::span<const mutable_buffer> buffers);

  [[nodiscard]] endpoint local_endpoint() const;
};

}  // namespace weft::io
