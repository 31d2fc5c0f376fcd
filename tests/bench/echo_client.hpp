#pragma once

#include <functional>

struct io_uring;

namespace bench {

/// A server takes over `listener`, and echoes until `connections` have come and gone.
struct echo_service {
  int listener;
  int connections;
  /// It closes each connection after the first reply.
  bool answers_once;
};

using echo_server = std::function<void(echo_service)>;

struct echo_figures {
  /// The run's time over its requests.
  double nanoseconds_each;
  double p99_microseconds;
  /// The CPU time of all but the client, from the server's start to its end, over all requests.
  double server_nanoseconds_each;
};

/// Runs `server` on a thread, and keeps one 64-byte message under way on each loopback connection.
echo_figures measure_echo(const echo_server& server, int connections, int round_trips);

/// The same with a new connection for each request, from `connect` to the server's `close`.
echo_figures measure_short_connections(const echo_server& server, int at_once, int connections);

/// The least that an io_uring server can do: one ring, single-shot operations, no tasks. It accepts
/// all connections first, so it is only for `measure_echo`.
void echo_on_bare_ring(echo_service service);

/// Gives `result`, or throws if it is negative.
long checked_call(long result, const char* call);

void lift_file_limit();

/// Gives a blocking socket with TCP_NODELAY.
int connect_on_loopback(int port);

/// A ring for the calling thread alone.
void open_ring(io_uring& ring, int entries);

}  // namespace bench
