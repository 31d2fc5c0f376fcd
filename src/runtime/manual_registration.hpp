#pragma once

// The executors that run only while the program calls them, and the thread that each depends on.

#include <cstdint>
#include <functional>
#include <thread>

#include <weft/coro/detail/intrusive_list.hpp>

#include "runtime/scheduler_base.hpp"

namespace weft::detail {

/// What a `run_loop` offers to a call that would otherwise block its thread.
class loop_runner {
 public:
  /// Runs the loop until `done()` or `limit`; not at all if another thread is running it.
  virtual void run_until(const std::function<bool()>& done, time_point limit) noexcept = 0;
  /// Any thread: has `done` asked again.
  virtual void wake() noexcept = 0;

 protected:
  ~loop_runner() = default;
};

/// While this lives, one thread is expected to run `target`, and so may not block on it. The
/// `target`s of the static members may be gone.
class manual_registration : public list_hook<manual_registration> {
 public:
  enum class role : std::uint8_t { none, runs_test_executor, runs_loop };

  /// For a `test_executor`, which is the calling thread's.
  explicit manual_registration(scheduler_base& target) noexcept;
  /// For a `run_loop`, which is nobody's until `set_thread`.
  manual_registration(scheduler_base& target, loop_runner& loop) noexcept;
  manual_registration(const manual_registration&) = delete;
  manual_registration& operator=(const manual_registration&) = delete;
  ~manual_registration();

  /// For one thread at a time.
  void set_thread(std::thread::id runner) noexcept;

  /// Whether there is any. It takes no lock.
  static bool exists() noexcept;
  /// What the calling thread is to `target`.
  static role role_for(const scheduler* target) noexcept;
  /// Whether `target` is registered, and no other thread is known to run it.
  static bool lacks_other_thread(const scheduler* target) noexcept;

  /// `loop_runner::run_until` on the calling thread's `run_loop`, if it has one.
  static void run_own_loop_until(const std::function<bool()>& done, time_point limit) noexcept;
  static void wake_loops() noexcept;

 private:
  manual_registration(scheduler_base& target, loop_runner* loop, std::thread::id runner) noexcept;

  /// Under the lock.
  static const manual_registration* find(const scheduler* target) noexcept;

  scheduler_base& target_;
  loop_runner* loop_;
  std::thread::id runner_;  // Written under the lock.
};

}  // namespace weft::detail
