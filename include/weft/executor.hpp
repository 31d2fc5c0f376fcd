#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/coro/detail/countdown.hpp>
#include <weft/detail/executor_switch.hpp>
#include <weft/detail/timed_job.hpp>
#include <weft/detail/typed_jobs.hpp>
#include <weft/future.hpp>
#include <weft/job.hpp>
#include <weft/stats.hpp>

namespace weft {

namespace detail {
class executor_core;
class handler_queue;
}  // namespace detail

/// Takes an exception that nobody else will see. It may be called on several threads at once.
using error_handler = std::function<void(std::exception_ptr)>;

/// What `executor::shutdown_within` did.
struct shutdown_report {
  /// All work ended by itself, and nothing was cancelled.
  bool drained = false;
  bool terminated = false;
  /// Jobs that were cancelled before they started.
  std::int64_t dropped_count = 0;
  /// Jobs that had not ended by the deadline, and their part of `dump_tasks()`.
  std::int64_t unfinished_count = 0;
  std::string unfinished_tasks{};
};

/// What the pools, `strand`, `run_loop` and `test_executor` have in common. Every member may be
/// called from any thread.
///
/// Each `fn` below may be move-only, may take a `std::stop_token` first, and may return a `task`.
/// The executor keeps it until that task has ended, so a coroutine lambda may capture.
///
/// Shutdown: once it has begun, every way of adding work throws `rejected_error`.
class executor {
 public:
  executor(const executor&) = delete;
  executor& operator=(const executor&) = delete;

  /// `shutdown()`, a stop request and a join, like `std::jthread`: queued jobs still start, delayed
  /// ones are cancelled, and a task throws at its next wait or fork. On one of the executor's own
  /// threads it aborts the program with a message, unless a job has called `exit`: then nothing
  /// more starts, and the process ends with its status.
  virtual ~executor();

  /// Moves the awaiting task here, where it counts as a job until it ends or moves on. On its own
  /// executor it is a `yield`. A refusal is thrown at the await; `caller_runs` acts as `wait`.
  /// A task that returns to an executor which it is already inside is never refused.
  ///
  /// Resumes on: this executor. The task's own awaiter still resumes where it was.
  /// Cancellation: while it is queued, throws `cancelled_error` without moving.
  detail::executor_switch schedule() noexcept { return detail::executor_switch(*host_); }

  /// Runs `fn` and forgets it. Its exception goes to `on_error`.
  ///
  /// Cancellation: while the caller is blocked under `rejection::wait`, a request on `stop` drops
  /// the job and throws `cancelled_error`. It does nothing else. The same holds for `submit` and
  /// `spawn`.
  template <detail::job_callable F>
  void execute(F&& fn, const job_options& options = {},
               const std::stop_token& stop = std::stop_token()) {
    job_state& job = detail::make_detached_job(*host_, own(std::forward<F>(fn)), options);
    detail::admit(*host_, detail::runnable(job), detail::submitter::thread, stop).throw_if_failed();
  }

  /// Runs `fn` and returns a future of its result.
  template <detail::job_callable F>
  detail::marked_if_unsafe<future<detail::job_result<F>>, F> submit(
      F&& fn, const job_options& options = {}, const std::stop_token& stop = std::stop_token()) {
    using result = detail::job_result<F>;
    return enqueue<result>(detail::make_job<result>(own(std::forward<F>(fn)), options), stop);
  }

  /// Runs `body` as a job of its own, outside the caller's cancellation, and returns a future.
  template <awaitable A>
  detail::marked_like<future<await_result_t<A>>, A> spawn(
      A&& body, const job_options& options = {}, const std::stop_token& stop = std::stop_token()) {
    static_assert(!std::is_lvalue_reference_v<A> || detail::is_task<A>,
                  "weft: the executor must own what it runs. Pass it with std::move.");
    using result = await_result_t<A>;
    return enqueue<result>(
        *new detail::task_job<result>(detail::as_task(std::forward<A>(body)), options), stop);
  }

  /// The same as `submit`.
  template <detail::job_callable F>
    requires(!awaitable<F>)
  detail::marked_if_unsafe<future<detail::job_result<F>>, F> spawn(
      F&& fn, const job_options& options = {}, const std::stop_token& stop = std::stop_token()) {
    return submit(std::forward<F>(fn), options, stop);
  }

  /// Runs `fn(args...)` here, with copies of both, and returns its result or exception. While a
  /// full queue makes it wait, no thread is held; `caller_runs` acts as `wait`.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: a job that is still queued is dropped; a running one is asked to stop, and its
  /// real outcome is given.
  template <class F, class... Args>
    requires detail::job_callable<F, std::decay_t<Args>...>
  detail::marked_if_unsafe<task<detail::job_result<F, std::decay_t<Args>...>>, F,
                           detail::argument<Args>...>
  run(F&& fn, Args&&... args) {
    return run(job_options(), std::forward<F>(fn), std::forward<Args>(args)...);
  }

  template <class F, class... Args>
    requires detail::job_callable<F, std::decay_t<Args>...>
  detail::marked_if_unsafe<task<detail::job_result<F, std::decay_t<Args>...>>, F,
                           detail::argument<Args>...>
  run(const job_options& options, F&& fn, Args&&... args) {
    using result = detail::job_result<F, std::decay_t<Args>...>;
    job_state& job =
        detail::make_job<result>(own(std::forward<F>(fn), std::forward<Args>(args)...), options);
    return detail::admit_and_await<result>(*host_, detail::runnable(job));
  }

  /// Runs `fn` once after `delay`; at once if that is negative. The job is admitted now, whatever
  /// the queue holds. Cancelling it frees `fn` at once.
  ///
  /// Shutdown: `shutdown` lets it run when due; the destructor cancels it.
  template <detail::job_callable F>
  detail::marked_if_unsafe<future<detail::job_result<F>>, F> schedule_after(
      any_duration delay, F&& fn, const job_options& options = {}) {
    return arm<detail::job_result<F>, timed_job>(std::forward<F>(fn), options, due_in(delay));
  }

  /// Like `schedule_after`, at `time`.
  template <detail::job_callable F>
  detail::marked_if_unsafe<future<detail::job_result<F>>, F> schedule_at(
      any_time_point time, F&& fn, const job_options& options = {}) {
    return arm<detail::job_result<F>, timed_job>(std::forward<F>(fn), options, time.resolve(now()));
  }

  /// Runs `fn` after `initial` and then every `period`, without drift. Runs never overlap; see
  /// `job_options` for overruns and exceptions. Throws `std::invalid_argument` unless `period` is
  /// above zero.
  ///
  /// Cancellation and shutdown: no further run starts, and the future holds `cancelled_error` once
  /// the current one has ended.
  template <detail::job_callable F>
  detail::marked_if_unsafe<future<>, F> schedule_at_fixed_rate(any_duration initial,
                                                               any_duration period, F&& fn,
                                                               const job_options& options = {}) {
    return arm<void, periodic_job>(std::forward<F>(fn), options, due_in(initial), period,
                                   periodic_job::period_kind::fixed_rate);
  }

  /// Like `schedule_at_fixed_rate`, with `delay` from the end of one run to the start of the next.
  template <detail::job_callable F>
  detail::marked_if_unsafe<future<>, F> schedule_with_fixed_delay(any_duration initial,
                                                                  any_duration delay, F&& fn,
                                                                  const job_options& options = {}) {
    return arm<void, periodic_job>(std::forward<F>(fn), options, due_in(initial), delay,
                                   periodic_job::period_kind::fixed_delay);
  }

  /// Refuses new work and ends periodic jobs. The rest finishes. Does not wait.
  void shutdown() noexcept;

  /// `shutdown`, and a stop request to everything that has started. Returns the jobs that have not:
  /// first the queued ones in their order, then those that wait for their time. Does not wait.
  std::vector<job> shutdown_now();

  /// Blocks until the executor has terminated; false after `timeout`. It does not start a shutdown.
  /// Throws `std::logic_error` rather than block a work-stealing worker or one of its own threads.
  bool await_termination(any_duration timeout);

  /// Waits until the executor has terminated. Throws `std::logic_error` in one of its own tasks.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: throws `cancelled_error`.
  detail::countdown::waiting terminated();

  /// Shuts down within `timeout`: lets work drain for `drain_time`, cancels the rest, waits until
  /// the deadline and reports what is left. It blocks as `await_termination` does.
  shutdown_report shutdown_within(any_duration timeout, any_duration drain_time);
  /// The same, with three quarters of `timeout` to drain.
  shutdown_report shutdown_within(any_duration timeout);

  [[nodiscard]] bool is_shutdown() const noexcept;
  /// Shut down, with every job ended and every worker gone.
  [[nodiscard]] bool is_terminated() const noexcept;

  [[nodiscard]] executor_stats stats() const;
  [[nodiscard]] std::string_view name() const noexcept;
  /// The time on this executor's clock.
  [[nodiscard]] time_point now() const noexcept;

 protected:
  explicit executor(std::unique_ptr<detail::executor_core> core) noexcept;
  [[nodiscard]] detail::executor_core& core() const noexcept;
  [[nodiscard]] static detail::executor_core& core_of(executor& other) noexcept {
    return other.core();
  }

 private:
  using job_state = detail::job_state;
  using timed_job = detail::timed_job;
  using periodic_job = detail::periodic_job;

  friend detail::handler_queue;
  friend std::string dump_tasks(const executor& only);

  template <class F, class... Args>
  static detail::owned_call<std::decay_t<F>, std::decay_t<Args>...> own(F&& fn, Args&&... args) {
    return detail::owned_call(std::in_place, std::forward<F>(fn), std::forward<Args>(args)...);
  }

  template <class T>
  future<T> enqueue(job_state& job, const std::stop_token& stop) {
    future<T> result = detail::future_access::open<T>(job);
    detail::admit(*host_, detail::runnable(job), detail::submitter::thread, stop).throw_if_failed();
    return result;
  }

  template <class T, class Base, class F, class... BaseArgs>
  future<T> arm(F&& fn, const BaseArgs&... base_args) {
    timed_job& job = detail::make_job<T, Base>(own(std::forward<F>(fn)), base_args...);
    future<T> result = detail::future_access::open<T>(job);
    admit_timed(job);
    return result;
  }

  void admit_timed(timed_job& job);
  [[nodiscard]] time_point due_in(any_duration delay) const noexcept;

  // An `executor_core`, and owned. While a job calls `exit`, other threads may use both after the
  // destructor.
  detail::job_host* host_;
};

}  // namespace weft
