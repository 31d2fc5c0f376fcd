#pragma once

#include <algorithm>
#include <concepts>
#include <ranges>
#include <stop_token>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/result_slot.hpp>
#include <weft/coro/duration.hpp>
#include <weft/coro/errors.hpp>
#include <weft/detail/future_state.hpp>

namespace weft {

namespace detail {
struct future_access;
}

template <class T>
class shared_future;

/// The result of a job or a `promise`, to be taken once.
///
/// It becomes ready when the job has really ended and freed its captures. Dropping it lets the job
/// run on, and an exception that nobody took goes to the executor's `on_error`.
///
/// The blocking members throw `std::logic_error` rather than block a work-stealing worker, or the
/// last thread that could run the job. `cancel`, `is_ready` and `is_cancelled` may be called while
/// another thread waits.
template <class T = void>
class future : public detail::already_started {
  class awaiter final : public detail::future_wait {
   public:
    explicit awaiter(detail::future_state& state) noexcept : future_wait(state) {}
    T await_resume() {
      settle().throw_if_failed();
      return take();
    }
    T take() { return value_in(state_.result()); }
  };

 public:
  using value_type = T;

  /// An empty future, to assign to. Waiting on it throws `std::logic_error`.
  future() noexcept = default;
  future(future&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  future& operator=(future&& other) noexcept {
    future taken(std::move(other));
    std::swap(state_, taken.state_);
    return *this;
  }
  ~future() {
    if (state_ != nullptr) state_->close_future();
  }

  /// False once the result has been taken, or the future moved from.
  [[nodiscard]] bool valid() const noexcept { return state_ != nullptr && !state_->is_taken(); }
  [[nodiscard]] bool is_ready() const noexcept { return state_ != nullptr && state_->is_ready(); }
  /// Whether it is ready with `cancelled_error`, taken or not. After `co_await ready()`, which
  /// throws only for the caller's own cancellation, this tells of the job's.
  [[nodiscard]] bool is_cancelled() const noexcept {
    return state_ != nullptr && state_->is_cancelled();
  }

  /// Blocks until it is ready. Returns the result or throws the job's exception; `cancelled_error`
  /// or `rejected_error` if the job never ran.
  T get() { return get_for(std::chrono::nanoseconds::max()); }

  /// Like `get`, but throws `cancelled_error` once `stop` is requested, unless it is ready. The job
  /// runs on, and the call can be tried again.
  T get_interruptibly(const std::stop_token& stop) {
    wait_or_throw("future::get_interruptibly", stop);
    return get();
  }

  /// Like `get`, but throws `timeout_error` after `timeout`. The job runs on, and the call can be
  /// tried again.
  T get_for(any_duration timeout) {
    if (!state().wait_for(timeout, "future::get")) throw timeout_error();
    return value_in(state_->take());
  }

  /// Blocks until it is ready, and leaves the result in it.
  void wait() const { state().wait_for(std::chrono::nanoseconds::max(), "future::wait"); }

  /// Like `wait`, and ends for `stop` as `get_interruptibly` does.
  void wait_interruptibly(const std::stop_token& stop) const {
    wait_or_throw("future::wait_interruptibly", stop);
  }

  /// Like `wait`. False after `timeout`; with zero it only looks.
  [[nodiscard]] bool wait_for(any_duration timeout) const {
    return state().wait_for(timeout, "future::wait_for");
  }

  /// Removes a job that is queued or waits for its time, and returns true: the future is ready with
  /// `cancelled_error`. Otherwise returns false; a running job is asked to stop, and its real
  /// outcome stands.
  bool cancel() noexcept {
    detail::stop_batch stops;
    return state_ != nullptr && state_->cancel(stops);
  }

  /// Like `get`, without holding a thread.
  ///
  /// Resumes on: the awaiting task's executor. Another library's coroutine resumes on the executor
  /// or the thread that completed the future.
  /// Cancellation: cancels the job, waits for it, and returns its real outcome.
  awaiter operator co_await() { return awaiter(state()); }

  /// Like `wait`, without holding a thread. It is also an arm for `select`. One task at a time may
  /// wait for a future.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: throws `cancelled_error` at once, and the job runs on.
  detail::operation<detail::ready_wait, detail::future_state*> ready() const& noexcept {
    return detail::operation<detail::ready_wait, detail::future_state*>(state_);
  }
  template <class Never = void>
  auto ready() const&& {
    static_assert(!std::is_void_v<Never>,
                  "weft: ready() borrows its future. Name the future first.");
  }

  /// Moves it into a `shared_future`, from `<weft/shared_future.hpp>`. Throws `std::logic_error`
  /// unless it is `valid`, or while a task waits for it.
  [[nodiscard]] shared_future<T> share() { return shared_future<T>(std::move(*this)); }

 private:
  friend detail::future_access;

  explicit future(detail::future_state& state) noexcept : state_(&state) {}

  void wait_or_throw(const char* call, const std::stop_token& stop) const {
    if (!state().wait_for(std::chrono::nanoseconds::max(), call, stop)) throw cancelled_error();
  }

  [[nodiscard]] detail::future_state& state() const {
    if (state_ == nullptr) detail::throw_empty_future();
    return *state_;
  }

  static T value_in(void* slot) { return static_cast<detail::result_slot<T>*>(slot)->take(); }

  detail::future_state* state_ = nullptr;
};

namespace detail {

struct future_access {
  template <class T>
  static future<T> open(future_state& state) noexcept {
    state.open_future();
    return future<T>(state);
  }

  template <class T>
  static future_state& state_of(const future<T>& pending) {
    return pending.state();
  }
};

template <class Range>
concept range_of_futures =
    std::ranges::input_range<Range> &&
    std::derived_from<std::ranges::range_value_t<Range>,
                      future<typename std::ranges::range_value_t<Range>::value_type>>;

}  // namespace detail

/// Blocks until every future is ready, and leaves the results in them. In a task, use
/// `co_await when_all(futures)`.
template <detail::range_of_futures Range>
void wait_all(const Range& futures) {
  for (const auto& each : futures) each.wait();
}

/// Like `wait_all`. False if `timeout` passes first; the jobs run on.
template <detail::range_of_futures Range>
[[nodiscard]] bool wait_all_for(const Range& futures, any_duration timeout) {
  const time_point deadline = detail::after(std::chrono::steady_clock::now(), timeout.get());
  return std::ranges::all_of(futures, [deadline](const auto& each) {
    const time_point now = std::chrono::steady_clock::now();
    return each.wait_for(now < deadline ? deadline - now : time_point::duration());
  });
}

}  // namespace weft
