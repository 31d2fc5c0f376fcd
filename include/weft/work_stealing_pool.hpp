#pragma once

#include <chrono>
#include <string>
#include <utility>

#include <weft/cpus.hpp>
#include <weft/executor.hpp>
#include <weft/thread_factory.hpp>

namespace weft {

struct work_stealing_pool_options {
  int threads = available_cpus();
  /// For threads, the log and the task dump. Empty gives `pool-N`.
  std::string name{};
  weft::thread_factory thread_factory{};
  /// Empty logs the exception.
  error_handler on_error{};
  /// A task that holds a worker for this long without a fork or a wait is named in the log. Zero
  /// turns that off.
  any_duration stall_threshold = std::chrono::seconds(1);
  /// Fills the histograms of `stats()`, for two readings of the clock a job.
  bool record_timings = false;
};

/// A fixed number of workers for tasks that compute, fork and do asynchronous I/O. Blocking calls
/// belong on a `thread_pool`.
///
/// Its queue is unbounded, and new and woken tasks get their turn even during a long fork-join.
/// Priorities fall into three bands: above, at and below zero. A worker serves the highest that has
/// work, and gives each lower one a time slice in sixteen.
class work_stealing_pool final : public executor {
 public:
  /// Starts the workers. Throws `std::invalid_argument` naming a bad option, and passes on the
  /// error if a thread cannot be started.
  explicit work_stealing_pool(work_stealing_pool_options options = {});

  /// Runs `awaited` as a job, blocks until it has ended, and returns its result or throws its
  /// exception. Unlike `spawn(awaited).get()`, the calling thread starts the job itself and takes
  /// part beside the workers, so a short computation waits for no thread to wake. It runs nothing
  /// but that job, and may not block in it, as a worker may not.
  ///
  /// Throws `std::logic_error` on a work-stealing worker; use `co_await` there.
  /// Resumes on: after a fork or a wait, the job may go on in any worker.
  /// Cancellation: none from outside. Wrap the argument in `with_stop_token` or `with_timeout`.
  /// Shutdown: throws `rejected_error` once it has begun. `shutdown_now` stops the job.
  template <awaitable A>
  await_result_t<A> block_on(A&& awaited) {
    using result = await_result_t<A>;
    auto& job = *new detail::task_job<result>(detail::as_task(std::forward<A>(awaited)), {});
    future<result> pending = detail::future_access::open<result>(job);
    take_part(detail::runnable(job));
    return pending.get();
  }

 private:
  void take_part(detail::runnable job);
};

}  // namespace weft
