// The part of executor_core that takes jobs in and sees them out.

#include <string>
#include <utility>

#include "core/executor_core.hpp"
#include "core/job_metadata.hpp"

namespace weft::detail {

void admit(executor_core& core, runnable job, submitter from) { core.admit(std::move(job), from); }

void executor_core::open_entry(job_state& job) {
  constexpr const char* why = "it is shut down";
  // The first look keeps a stream of late submitters from holding termination off.
  if (is_shutdown()) reject(why);
  own_shard().open_entry();
  job.set_executor(this);
  if (is_shutdown()) reject(why);
}

void executor_core::admit(runnable job, submitter from) {
  const keep_alive_guard alive(*this);
  runnable owned = std::move(job);  // Dropped before the pin.
  if (from == submitter::task) require_not_blocked_below("sync_wait", *this);
  timings_.note_admitted(*owned.get(), *this);
  open_entry(*owned.get());
  enqueue(owned, from);
}

void executor_core::enqueue(runnable& job, submitter /*from*/) {
  own_shard().count_queued(*job.get());
  job->run = &run_job;
  post(*job.release());
}

void executor_core::admit_timed(timed_job& job) {
  const keep_alive_guard alive(*this);
  runnable owned(job);
  timings_.note_admitted(job, *this);
  timings_.note_due(job, job.deadline);
  open_entry(job);
  timer_queue& timers = task_driver().timers();
  own_shard().count_begun(job);
  if (!job.try_arm(timers)) reject("it is shut down");
  owned.release();
}

void executor_core::admit_returning(runnable job) noexcept {
  admit_begun(*job.release(), &run_job);
}

void executor_core::admit_begun(job_state& job, void (*run)(work&) noexcept) noexcept {
  const keep_alive_guard alive(*this);
  own_shard().open_entry();
  job.set_executor(this);
  own_shard().count_begun(job);
  job.run = run;
  post(job);
}

void executor_core::note_rejection(const char* why) noexcept {
  rejected_.fetch_add(1, std::memory_order_relaxed);  // Only a statistic.
  reporter_->warn(topic::rejection, "rejected a job: ", why);
}

void executor_core::reject(const char* why) {
  note_rejection(why);
  throw_rejected(why);
}

void executor_core::throw_rejected(const char* why) const {
  throw rejected_error("weft: '" + std::string(name()) + "' rejected the job: " + why);
}

job executor_core::hand_out(job_state& state, outcome if_dropped) noexcept {
  if (!state.try_claim()) {
    state.release();
    return {};
  }
  own_shard().uncount(state);
  attach_reporter(state);
  state.set_executor(nullptr);
  job handle;
  if (state.try_unclaim()) {
    handle = job(runnable(state, if_dropped));
  } else {
    state.drop(outcome::cancelled);
    state.release();
  }
  close_entry();
  return handle;
}

void executor_core::attach_reporter(job_state& job) noexcept {
  try {
    std::shared_ptr<reporter>& errors = job.metadata().errors;
    if (errors == nullptr) errors = reporter_;
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // Its error is then logged without this executor's name.
  }
}

void executor_core::before_run(job_state& job) noexcept {
  timings_.note_started(job, *this);
  reporter_->call_hook(hooks_.before_execute);
}

void executor_core::after_run(job_state& job, const std::exception_ptr& error) noexcept {
  timings_.note_ended(job, *this);
  if (error && !is_cancellation(error)) own_shard().count_failure();
  reporter_->call_hook(hooks_.after_execute, error);
}

void executor_core::retire(job_state& job) noexcept {
  const keep_alive_guard alive(*this);
  own_shard().count_completed(job);
  job.conclude();
}

}  // namespace weft::detail
