#include "executor/admission.hpp"

#include <exception>
#include <new>
#include <string>
#include <utility>

#include "runtime/keep_alive_guard.hpp"

namespace weft::detail {

const char* job_admission::after_shutdown() const noexcept {
  return host_.is_strand() ? "its strand is shut down" : "it is shut down";
}

status job_admission::enter(job_state& job) {
  job.inherit_from_caller();
  if (host_.is_strand()) job.note_strand(host_);
  observers_.on_admitted(job);
  if (job.priority() != 0 && !has_seen_priority()) {
    has_seen_priority_.store(true, std::memory_order_seq_cst);  // Pairs with has_seen_priority().
  }
  // The first look keeps a stream of late submitters from holding termination off.
  if (lifecycle_.is_shutdown()) return reject(after_shutdown());
  lifecycle_.work_started();
  job.set_host(&host_);
  return lifecycle_.is_shutdown() ? reject(after_shutdown()) : status();
}

void job_admission::admit_timed(timed_job& job) {
  const keep_alive_guard alive(host_);
  runnable owned(job);
  require_same_copy(host_, job);
  enter(job).throw_if_failed();
  observers_.on_due(job, job.deadline);
  timer_queue& timers = host_.timers_for(job);
  counters_.own_shard().count_begun(job);
  if (!job.try_arm(timers)) reject(after_shutdown()).raise();
  owned.release();
}

void job_admission::admit_begun(job_state& job, void (*run)(work&) noexcept) noexcept {
  const keep_alive_guard alive(host_);
  lifecycle_.work_started();
  job.set_host(&host_);
  counters_.own_shard().count_begun(job);
  job.run = run;
  host_.post(job);
}

void job_admission::note_rejection(const char* why) noexcept {
  counters_.own_shard().count_rejection();
  host_.log().warn(topic::rejection, "rejected a job: ", why);
}

status job_admission::rejection_error(const char* why) const noexcept {
  return status::of([&] {
    return rejected_error("weft: '" + std::string(host_.name()) + "' rejected the job: " + why);
  });
}

status job_admission::reject(const char* why) noexcept {
  note_rejection(why);
  return rejection_error(why);
}

job job_admission::extract(job_state& state, outcome if_dropped) noexcept {
  if (!state.try_claim()) {
    state.release();
    return {};
  }
  host_.on_dropped(state);
  state.keep_reporter();
  state.set_host(nullptr);
  job handle;
  if (state.try_unclaim()) {
    handle = job(runnable(state, if_dropped));
  } else {
    state.drop(outcome::cancelled);
    state.release();
  }
  lifecycle_.work_finished();
  return handle;
}

void job_admission::extract_all(work_list unstarted, unstarted_jobs& into) noexcept {
  while (work* const each = unstarted.pop_front()) {
    try {
      job handle = extract(static_cast<job_state&>(*each), outcome::cancelled);
      if (handle.valid()) into.jobs.push_back(std::move(handle));
    } catch (const std::bad_alloc&) {
      into.out_of_memory = std::current_exception();  // Go on, so that every job is cancelled.
    }
  }
}

}  // namespace weft::detail
