#pragma once

#include <functional>

struct io_uring;

namespace bench {

/// Takes over a listening socket, and echoes until `connections` have come and gone.
using echo_server = std::function<void(int listener, int connections)>;

struct echo_figures {
  /// The run's time over its round trips.
  double nanoseconds_each;
  double p99_microseconds;
};

/// Runs `server` on a thread, and keeps one 64-byte message under way on each loopback connection.
echo_figures measure_echo(const echo_server& server, int connections, int round_trips);

/// The least that an io_uring server can do: one ring, single-shot operations, no tasks.
void echo_on_bare_ring(int listener, int connections);

/// Gives `result`, or throws if it is negative.
long checked_call(long result, const char* call);

void lift_file_limit();

/// Gives a blocking socket with TCP_NODELAY.
int connect_on_loopback(int port);

/// A ring for the calling thread alone.
void open_ring(io_uring& ring, int entries);

}  // namespace bench
