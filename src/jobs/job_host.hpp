#pragma once

// src/jobs: jobs, futures and promises, from creation to completion. A job knows its executor only
// as a `job_host`. The states of a job are described in <weft/detail/job_state.hpp>.

#include <exception>
#include <stop_token>

#include <weft/detail/job_state.hpp>

#include "runtime/scheduler_base.hpp"

namespace weft::detail {

class timed_job;
class timer_queue;

/// All that a job needs from the executor that runs it.
class job_host : public scheduler_base {
 public:
  /// Returns a rejection, or a cancellation if `stop` ends a thread's wait for room. If it fails or
  /// throws, the job has been dropped.
  virtual status admit(runnable job, submitter from, const std::stop_token& stop) = 0;
  /// For a task on its way back to a host where its job or an ancestor's is live. It is never
  /// refused.
  virtual void admit_returning(runnable job) noexcept = 0;
  [[nodiscard]] virtual bool is_shutdown() const noexcept = 0;
  /// Before one of its tasks waits for another executor, if the program has a `run_loop`.
  virtual void on_awaits_other() noexcept = 0;
  /// The host that a strand is on, or null. Only while it has outstanding work.
  [[nodiscard]] virtual job_host* base() const noexcept { return nullptr; }
  /// The wheel for a new delayed or periodic job. Throws if its thread cannot be started.
  virtual timer_queue& timers_for(timed_job& job) = 0;
  /// The node that a job which starts on this thread goes below. `shutdown_now` stops it.
  [[nodiscard]] virtual stop_node& stop_root() noexcept = 0;

  // For a job that runs, in this order.

  /// A thread has claimed it.
  virtual void on_begun(job_state& job) noexcept = 0;
  virtual void before_run(job_state& job) noexcept = 0;
  virtual void after_run(job_state& job, const std::exception_ptr& error) noexcept = 0;
  /// It is periodic, and its next run is at `due`.
  virtual void on_rearmed(job_state& job, time_point due) noexcept = 0;
  /// Counts it as completed, and calls its `publish_and_release` and then `work_finished`: now or
  /// before this thread runs anything else.
  virtual void retire(job_state& job) noexcept = 0;

  // For a claimed job that will not run.

  /// Takes it out of its queue, where that is possible. True gives the caller the run reference.
  virtual bool withdraw(job_state& /*job*/) noexcept { return false; }
  virtual void on_dropped(job_state& job) noexcept = 0;

  /// The last step of either: the job no longer keeps its host from terminating.
  virtual void work_finished() noexcept = 0;

 protected:
  using scheduler_base::scheduler_base;
};

/// Whether a live job of `host` is at or above `node`.
bool is_inside(stop_node& node, const job_host& host) noexcept;
/// Whether the running task is part of a job of `host` or of a strand on it, even if it has
/// switched executors since.
bool task_belongs_to(const job_host& host) noexcept;
/// For a caller that may wait for a job on the threads of `target`, which may be null or gone.
/// Tells the other hosts that it belongs to.
void note_wait_for(const scheduler* target) noexcept;

/// Throws `std::logic_error` for a coroutine if another copy of weft made `host`.
void require_same_copy(const job_host& host, const job_state& job);

}  // namespace weft::detail
