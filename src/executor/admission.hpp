#pragma once

#include <atomic>
#include <exception>
#include <vector>

#include <weft/detail/timed_job.hpp>
#include <weft/job.hpp>

#include "executor/job_observers.hpp"
#include "executor/lifecycle.hpp"
#include "executor/sharded_counters.hpp"
#include "jobs/job_host.hpp"

namespace weft::detail {

struct unstarted_jobs {
  std::vector<job> jobs;
  /// Set if some had no room in `jobs`. They were cancelled.
  std::exception_ptr out_of_memory;
};

/// Lets jobs into an executor, refuses them, and gives back those that will not start there. Only
/// new work can be refused: a task that is inside already always resumes. Any thread may call it.
class job_admission {
 public:
  job_admission(job_host& host, sharded_counters& counters, executor_lifecycle& lifecycle,
                job_observers& observers) noexcept
      : host_(host), counters_(counters), lifecycle_(lifecycle), observers_(observers) {}

  /// Makes `job` outstanding work of the host, for the caller to queue. After shutdown it fails
  /// with `rejected_error`, and the caller must drop the job.
  status enter(job_state& job);
  /// `enter`, and arms its timer. Takes the run reference, even if it throws.
  void admit_timed(timed_job& job);
  /// Posts a job that no bound and no shutdown applies to, and takes its run reference.
  void admit_begun(job_state& job, void (*run)(work&) noexcept) noexcept;

  /// Counts and logs a rejection.
  void note_rejection(const char* why) noexcept;
  status rejection_error(const char* why) const noexcept;
  /// Both of the above.
  status reject(const char* why) noexcept;

  /// Whether a job with a priority has ever entered. Until then the executor need not look for any.
  /// Seq_cst pairs with `enter`: a worker that would see such a job in its queue sees this too.
  [[nodiscard]] bool has_seen_priority() const noexcept {
    return has_seen_priority_.load(std::memory_order_seq_cst);
  }

  /// Takes an unclaimed job out of the executor. Empty if it was cancelled meanwhile.
  job extract(job_state& state, outcome if_dropped) noexcept;
  /// The same for each of `unstarted`.
  void extract_all(work_list unstarted, unstarted_jobs& into) noexcept;

 private:
  [[nodiscard]] const char* after_shutdown() const noexcept;

  job_host& host_;
  sharded_counters& counters_;
  executor_lifecycle& lifecycle_;
  job_observers& observers_;
  std::atomic<bool> has_seen_priority_{false};
};

}  // namespace weft::detail
