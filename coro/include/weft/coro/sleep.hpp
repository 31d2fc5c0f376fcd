#pragma once

#include <chrono>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/detail/wait.hpp>
#include <weft/coro/duration.hpp>
#include <weft/coro/task.hpp>

namespace weft {

namespace detail {

class sleep_wait : public wait, public selectable, private timer {
 public:
  explicit sleep_wait(time_point until) noexcept { deadline = until; }

  void await_resume() { settle().throw_if_failed(); }
  static void take() noexcept {}
  [[nodiscard]] const char* waits_for() const noexcept final { return "sleep"; }

 protected:
  void set_deadline(time_point until) noexcept { deadline = until; }
  bool try_now() override;

 private:
  bool start() final;
  void abort(stop_batch& stops) noexcept final;
  void expire(stop_batch& stops) noexcept final;

  timer_service* timers_ = nullptr;
};

class delay_wait final : public sleep_wait {
 public:
  explicit delay_wait(any_duration delay) noexcept;

 private:
  /// In `when_any`, a delay of zero lets an arm that is ready go first.
  bool try_now() override { return selection() != nullptr && sleep_wait::try_now(); }
};

/// A cancel scope that is stopped when its time is up.
class timeout_scope final : public cancel_scope, private timer {
 public:
  explicit timeout_scope(time_point until);
  explicit timeout_scope(any_duration limit);
  ~timeout_scope();

  /// Turns a cancellation that this timer caused into a `timeout_error`.
  status explain(status failure) const noexcept;

 private:
  void expire(stop_batch& stops) noexcept override;

  timer_service& timers_;
};

template <class T, class Limit>
task<T> run_with_timeout(task<T> child, Limit limit) {
  timeout_scope guard(limit);
  status_or<T> ended = co_await try_await(child);
  if (!ended.ok()) co_await propagate(guard.explain(ended.take_status()));
  co_return ended.take();
}

}  // namespace detail

/// Waits for `delay`, counted from the `co_await`, without holding a thread. Never early.
///
/// Resumes on: the caller's executor.
/// Cancellation: throws `cancelled_error` at once.
inline detail::operation<detail::delay_wait, any_duration> sleep_for(any_duration delay) noexcept {
  return detail::operation<detail::delay_wait, any_duration>(delay);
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
  return detail::wrap(&detail::run_with_timeout<await_result_t<A>, any_duration>,
                      std::forward<A>(awaited), limit);
}

/// Like `with_timeout`, until `time`. Steps that are given the same time share one limit.
template <awaitable A>
detail::marked_like<task<await_result_t<A>>, A> with_deadline(A&& awaited, any_time_point time) {
  return detail::wrap(&detail::run_with_timeout<await_result_t<A>, time_point>,
                      std::forward<A>(awaited), time.resolve(now()));
}

template <awaitable A, class Clock, class Duration>
task<await_result_t<A>> with_timeout(A&& /*awaited*/,
                                     std::chrono::time_point<Clock, Duration> /*time*/) {
  static_assert(std::is_void_v<Clock>,
                "weft: with_timeout takes a duration. For a point in time, use with_deadline.");
  return {};
}

template <awaitable A, class Rep, class Period>
task<await_result_t<A>> with_deadline(A&& /*awaited*/,
                                      std::chrono::duration<Rep, Period> /*limit*/) {
  static_assert(std::is_void_v<Rep>,
                "weft: with_deadline takes a point in time. For a duration, use with_timeout.");
  return {};
}

}  // namespace weft
