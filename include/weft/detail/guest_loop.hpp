#pragma once

#include <memory>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/task.hpp>

namespace weft::detail {

class job_host;

/// Another library's event loop, which has no thread: a job of an executor serves it for as long as
/// it has users. An executor has room for one.
class guest_loop {
 public:
  using factory = std::shared_ptr<guest_loop> (*)();

  guest_loop(const guest_loop&) = delete;
  guest_loop& operator=(const guest_loop&) = delete;
  virtual ~guest_loop() = default;

  /// A user is outstanding work of `host` from before the one call until after the other.
  void add_user(job_host& host) noexcept;
  void remove_user() noexcept;

  /// As the executor terminates, which other threads cannot foresee: they may be using the loop.
  virtual void drop_waits() noexcept = 0;
  /// As the executor is destroyed. Drops whatever is still pending.
  virtual void close() noexcept = 0;

 protected:
  guest_loop() = default;

 private:
  /// Waits for events, and handles a bounded number.
  virtual task<> serve_once() = 0;
  /// Ends the wait of the current or the next `serve_once`. Any thread.
  virtual void interrupt() noexcept = 0;

  task<> serve();
  bool keeps_serving() noexcept;

  futex_mutex lock_;  // Guards the next two.
  int users_ = 0;
  bool is_served_ = false;
};

}  // namespace weft::detail
