#pragma once

// src/executor: what every kind of executor does alike. `job_admission` lets jobs in,
// `job_observers` watches them run, and `executor_lifecycle` shuts it all down. Queues and threads
// belong to the derived classes.

#include <exception>
#include <functional>
#include <string>
#include <vector>

#include <weft/executor.hpp>

#include "executor/admission.hpp"
#include "executor/job_observers.hpp"
#include "executor/lifecycle.hpp"
#include "executor/sharded_counters.hpp"
#include "jobs/job_host.hpp"
#include "runtime/driver.hpp"
#include "runtime/fifo_cursor.hpp"
#include "runtime/keep_alive_guard.hpp"

namespace weft::detail {

struct core_options {
  /// Empty gives `pool-N`.
  std::string name{};
  unsigned worker_shards = 1;
  /// Whether outside threads get shards of their own too, for a few kilobytes.
  bool shards_outside_threads = true;
  error_handler on_error{};
  observer_options observers{};
  std::function<void()> on_terminated{};
};

/// Called under a queue's lock, so it must be brief and must not throw.
using job_visitor = std::function<void(const job_state&)>;

/// Passes those items on to `visit`, which it borrows, that are new jobs.
inline work_visitor only_new_jobs(const job_visitor& visit) noexcept {
  return [&visit](const work& item) {
    if (is_new_job(item)) visit(static_cast<const job_state&>(item));
  };
}

/// The base of each kind of executor. It owns the three parts, and passes a job's calls to them.
class executor_core : public job_host,
                      protected executor_lifecycle::delegate,
                      public list_hook<executor_core> {
 public:
  ~executor_core() override;

  [[nodiscard]] executor_lifecycle& lifecycle() noexcept { return lifecycle_; }
  [[nodiscard]] sharded_counters& counters() noexcept { return counters_; }
  [[nodiscard]] executor_stats stats();

  // For one caller at a time, such as the one inside `registry::for_each`.

  /// Visits the jobs in its queues, tombstones too. False if it could not get at them.
  virtual bool for_each_queued(const job_visitor& visit) noexcept = 0;
  using executor_lifecycle::delegate::for_each_driver;

  void admit_timed(timed_job& job);
  std::vector<job> shutdown_now();
  virtual bool await_termination(any_duration timeout) {
    return lifecycle_.await_termination(timeout);
  }
  /// The work of the public destructor. False if the caller must not free this object.
  virtual bool stop_and_join() noexcept;
  [[nodiscard]] bool has_priorities() const noexcept { return admission_.has_seen_priority(); }
  [[nodiscard]] bool is_drained() const noexcept { return lifecycle_.is_drained(); }
  [[nodiscard]] bool is_terminated() const noexcept { return lifecycle_.is_terminated(); }

  /// For a strand that has just been listed, whose work is posted and so cannot be refused. Throws
  /// if there is no thread that could run it.
  virtual void require_thread() {}
  /// The same for work that has just been counted as begun, and that any thread of the executor may
  /// run. False if there is none, and none can be started.
  virtual bool try_provide_thread() noexcept { return true; }

  status admit(runnable job, submitter from, const std::stop_token& stop) final;
  void admit_returning(runnable job) noexcept final;
  [[nodiscard]] bool is_shutdown() const noexcept final { return lifecycle_.is_shutdown(); }
  void on_awaits_other() noexcept final { lifecycle_.on_awaits_other(); }
  timer_queue& timers_for(timed_job& /*job*/) override { return task_driver().timers(); }
  [[nodiscard]] stop_node& stop_root() noexcept final { return own_shard().root; }
  void on_begun(job_state& job) noexcept final { own_shard().count_begun(job); }
  void before_run(job_state& job) noexcept final { observers_.before_run(job); }
  void after_run(job_state& job, const std::exception_ptr& error) noexcept final {
    observers_.after_run(job, error);
  }
  void on_rearmed(job_state& job, time_point due) noexcept final { observers_.on_due(job, due); }
  void retire(job_state& job) noexcept override;
  void on_dropped(job_state& job) noexcept override { own_shard().uncount(job); }
  void work_finished() noexcept final { lifecycle_.work_finished(); }

 protected:
  explicit executor_core(core_options options);
  /// For a strand on `base`.
  explicit executor_core(executor_core* base);

  work_list take_timed(bool periodic_only) noexcept override;
  /// Queues a job that has been let in. What it leaves in `job` is dropped as rejected. By default
  /// the job is posted.
  virtual status enqueue(runnable& job, submitter from, const std::stop_token& stop);
  /// Sets the counts of jobs and threads.
  virtual void fill_stats(executor_stats& stats) = 0;

  [[nodiscard]] job_admission& admission() noexcept { return admission_; }
  [[nodiscard]] sharded_counters::shard& own_shard() noexcept { return counters_.own_shard(); }

 private:
  void shutdown_now_into(unstarted_jobs& all) noexcept;
  /// The caller may wait for `job` in a way that does not know its executor, as a switch does.
  void note_waiter(const job_state& job) const noexcept;

  sharded_counters counters_;
  executor_lifecycle lifecycle_;
  job_observers observers_;
  job_admission admission_;
};

}  // namespace weft::detail
