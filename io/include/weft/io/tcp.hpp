#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string_view>

#include <weft/coro/duration.hpp>
#include <weft/coro/task.hpp>
#include <weft/io/endpoint.hpp>
#include <weft/io/handle.hpp>
#include <weft/io/stream.hpp>

namespace weft::io {

struct tcp_connect_options {
  /// The address to connect from. Port 0 picks a free one; any other is bound with SO_REUSEADDR.
  /// Remote addresses of the other family are skipped. If that leaves none, the error is
  /// `std::errc::address_family_not_supported`.
  std::optional<endpoint> local{};
  /// How long an attempt may go unanswered before the next address is tried too. At least 10 ms.
  any_duration attempt_delay = std::chrono::milliseconds(250);
};

/// A TCP connection. `handle` says where its tasks resume and what cancellation does.
class tcp_stream : public socket_stream {
 public:
  tcp_stream() noexcept = default;

  /// Resolves `host` and races its addresses (Happy Eyeballs, RFC 8305). IPv6 and IPv4 take turns.
  /// The next attempt starts when one fails or `attempt_delay` has passed, with at most eight in
  /// flight. The first to succeed is returned, and the others are closed. If all fail, the error
  /// has the code of the last to do so, and names them all.
  ///
  /// Cancellation: closes every attempt, unless one has connected; then that is returned.
  static task<tcp_stream> connect(std::string_view host, int port);
  static task<tcp_stream> connect(std::string_view host, int port, tcp_connect_options options);
  /// The same for addresses that are known already, best first. The list is copied.
  static task<tcp_stream> connect(std::span<const endpoint> candidates);
  static task<tcp_stream> connect(std::span<const endpoint> candidates,
                                  tcp_connect_options options);
  static task<tcp_stream> connect(const endpoint& remote);
  static task<tcp_stream> connect(const endpoint& remote, tcp_connect_options options);

  /// Takes over a connected socket. If that throws, `fd` stays yours.
  [[nodiscard]] static tcp_stream adopt(int fd);

  /// TCP_NODELAY: sends small writes at once. Off at first.
  void set_no_delay(bool on);
  /// SO_KEEPALIVE: probes a silent peer. Off at first.
  void set_keep_alive(bool on);

  [[nodiscard]] endpoint local_endpoint() const;
  /// Known even after the peer has gone.
  [[nodiscard]] endpoint remote_endpoint() const;
};

struct tcp_listen_options {
  /// Connections that the kernel holds until they are accepted. It may cap the number.
  int backlog = 4096;
  /// SO_REUSEADDR: a restarted server can bind while old connections linger.
  bool reuse_address = true;
  /// SO_REUSEPORT: several listeners, of any processes of one user, share the port.
  bool reuse_port = false;
  /// A listener on "::" refuses IPv4.
  bool v6_only = false;
};

/// A listening TCP socket. Any number of tasks may accept at once.
class tcp_listener : public handle {
 public:
  using stream_type = tcp_stream;

  tcp_listener() noexcept = default;

  /// Binds and listens, without blocking; so `host` is what `endpoint` takes, not any name. Port 0
  /// picks a free one.
  [[nodiscard]] static tcp_listener bind(std::string_view host, int port,
                                         tcp_listen_options options = {});
  [[nodiscard]] static tcp_listener bind(const endpoint& local, tcp_listen_options options = {});

  /// Takes over a listening socket. If that throws, `fd` stays yours. One that blocks is
  /// non-blocking from its first connection until it is closed.
  [[nodiscard]] static tcp_listener adopt(int fd);

  /// Waits for a connection. One that failed while it was queued is skipped.
  detail::io_task<tcp_stream> accept();

  [[nodiscard]] endpoint local_endpoint() const;
};

}  // namespace weft::io
