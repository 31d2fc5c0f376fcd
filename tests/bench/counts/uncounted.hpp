#pragma once

// The workloads' own data and signalling. They are not instrumented and wake threads inside libc,
// so all that is counted is the library's.

#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <cstdint>
#include <vector>

namespace counts {

/// Holds each thread until `threads` have come, again and again.
class meeting {
 public:
  explicit meeting(int threads);
  meeting(const meeting&) = delete;
  meeting& operator=(const meeting&) = delete;
  ~meeting();

  void attend() noexcept;

 private:
  pthread_barrier_t barrier_{};
};

/// Lets one thread wait for `count` arrivals.
class finish_line {
 public:
  explicit finish_line(std::int64_t count);
  finish_line(const finish_line&) = delete;
  finish_line& operator=(const finish_line&) = delete;
  ~finish_line();

  void arrive() noexcept;
  void wait() noexcept;

 private:
  std::atomic<std::int64_t> missing_;
  sem_t all_arrived_{};
};

/// Clients on loopback, which keep one 64-byte message under way on each connection.
class echo_clients {
 public:
  echo_clients(int port, int connections);
  echo_clients(const echo_clients&) = delete;
  echo_clients& operator=(const echo_clients&) = delete;
  ~echo_clients();

  /// Makes `times` round trips on each connection. Throws if a reply is wrong.
  void exchange(int times) const;

 private:
  std::vector<int> sockets_;
};

inline constexpr int floats_per_step = 16;

/// Adds 1 to `floats_per_step` values.
void add_one(float* values) noexcept;

/// Two new threads call `first` and `second` in turn, `turns` times each.
void take_turns(void (*first)(), void (*second)(), int turns);

}  // namespace counts
