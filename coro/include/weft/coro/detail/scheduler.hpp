#pragma once

#include <cstdint>
#include <exception>
#include <string_view>

#include <weft/coro/detail/intrusive_list.hpp>
#include <weft/coro/detail/work.hpp>
#include <weft/coro/duration.hpp>

namespace weft::detail {

class stop_batch;

/// One entry of a timer wheel.
class timer : public list_hook<timer> {
 public:
  /// Called under the wheel's lock, so it only posts work or adds to `stops`. In return, the timer
  /// is no longer in use once `disarm` has returned.
  virtual void expire(stop_batch& stops) noexcept = 0;

  /// True for the timer of a delayed or periodic job, which shutdown must find.
  [[nodiscard]] virtual bool starts_job() const noexcept { return false; }

  time_point deadline;

 protected:
  timer() noexcept : list_hook{} {}
  ~timer() = default;
};

/// A timer wheel. Both calls are O(1) and may come from any thread.
class timer_service {
 public:
  virtual void arm(timer& entry) noexcept = 0;
  /// True if `entry` was pending; false if it has expired.
  virtual bool disarm(timer& entry) noexcept = 0;

 protected:
  ~timer_service() = default;
};

/// What can end a wait. A virtual clock needs it to tell "idle" from "waiting for real time".
enum class wait_source : std::uint8_t {
  inside,         ///< A timer or another task.
  outside_event,  ///< A socket, a promise or another library. It may never come.
  outside_work,   ///< A job on another executor, or a file operation. It will end.
};

/// All that a task needs from its home executor.
class scheduler {
 public:
  /// Queues work that is already inside the executor, so it is never refused. Any thread.
  virtual void post(work& item) noexcept = 0;
  /// Like `post`, for a task that the caller has woken, and that would best run next on its thread.
  virtual void post_woken(work& item) noexcept { post(item); }

  // The rest is called on the executor's own threads, unless it says otherwise.

  /// Like `post`, for the running task as it yields.
  virtual void requeue(work& item) noexcept { post(item); }
  /// Queues a forked child ahead of older ones, where there is no `local_deque`.
  virtual void post_fork(work& child) noexcept { post(child); }
  /// Called after a push on a `local_deque` that `wants_wake`.
  virtual void wake_thief() noexcept {}
  /// Called when the thread's cooperative budget is spent. Refills it, or returns true if the
  /// running task must yield to other ready work.
  virtual bool checkpoint() noexcept = 0;

  [[nodiscard]] virtual time_point now() const noexcept = 0;
  /// A cheaper `now`, good to a few milliseconds.
  [[nodiscard]] virtual time_point coarse_now() const noexcept = 0;
  /// Throws if the thread that serves the timers cannot be started.
  virtual timer_service& timers() = 0;

  /// Takes an exception that nobody else will see.
  virtual void report(std::exception_ptr error) noexcept = 0;
  /// Any thread. `change` is 1 as a wait begins and -1 as it ends.
  virtual void count_wait(wait_source /*source*/, int /*change*/) noexcept {}

  /// How many tasks can run at once. Any thread.
  [[nodiscard]] virtual int concurrency() const noexcept = 0;
  [[nodiscard]] virtual std::string_view name() const noexcept = 0;

 protected:
  ~scheduler() = default;
};

}  // namespace weft::detail
