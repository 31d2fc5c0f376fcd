#pragma once

#include <chrono>
#include <utility>

#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/detail/wait.hpp>
#include <weft/coro/detail/wait_queue.hpp>
#include <weft/coro/duration.hpp>
#include <weft/coro/task.hpp>

namespace weft {

namespace detail {

class sleep_wait : public wait, private timer {
 public:
  explicit sleep_wait(any_duration delay) noexcept;
  explicit sleep_wait(time_point until) noexcept;

  void await_resume() { finish(); }
  [[nodiscard]] const char* waits_for() const noexcept final { return "sleep"; }

 private:
  bool start() final;
  void abort(stop_batch& stops) noexcept final;
  void expire(stop_batch& stops) noexcept final;

  timer_service* timers_ = nullptr;
};

/// A cancel scope that is stopped when its time is up.
class timeout_scope final : public cancel_scope, private timer {
 public:
  explicit timeout_scope(any_duration limit);
  ~timeout_scope();

  /// In a handler of `cancelled`: throws `timeout_error` if this timer was the cause.
  void throw_if_timed_out(const cancelled_error& cancelled);

 private:
  void expire(stop_batch& stops) noexcept override;

  timer_service& timers_;
};

template <class T>
task<T> run_with_timeout(task<T> child, any_duration limit) {
  timeout_scope guard(limit);
  try {
    co_return co_await child;
  } catch (const cancelled_error& cancelled) {
    guard.throw_if_timed_out(cancelled);
    throw;
  }
}

}  // namespace detail

/// Waits for `delay`, counted from the `co_await`, without holding a thread. Never early.
///
/// Resumes on: the caller's executor.
/// Cancellation: throws `cancelled_error` at once.
inline detail::operation<detail::sleep_wait, any_duration> sleep_for(any_duration delay) noexcept {
  return detail::operation<detail::sleep_wait, any_duration>(delay);
}

/// Like `sleep_for`, until `time`.
detail::operation<detail::sleep_wait, time_point> sleep_until(any_time_point time) noexcept;

/// Awaits `awaited`, and cancels it after `limit`. Once it has ended and its locals are gone,
/// throws `timeout_error`. If it succeeded all the same, its result is given instead.
///
/// Resumes on: the caller's executor.
/// Cancellation: the caller's own reaches it too, and is thrown as `cancelled_error`.
template <awaitable A>
detail::marked_like<task<await_result_t<A>>, A> with_timeout(A&& awaited, any_duration limit) {
  return detail::run_with_timeout(detail::as_task(std::forward<A>(awaited)), limit);
}

}  // namespace weft
