// How a thread_pool takes jobs in, refuses them and hands them to threads.

#include <utility>
#include <variant>

#include "runtime/blocking.hpp"
#include "runtime/ready_queue.hpp"
#include "thread_pool/pool_core.hpp"

namespace weft::detail {
namespace {

constexpr const char* saturated = "its queue is full and it cannot add a thread";

bool is(const rejection_policy& policy, rejection kind) noexcept {
  const rejection* const held = std::get_if<rejection>(&policy);
  return held != nullptr && *held == kind;
}

}  // namespace

status pool_core::enqueue(runnable& job, submitter from, const std::stop_token& stop) {
  job_state& state = *job.get();
  if (is_work_stealing_worker() && from == submitter::thread) warn_if_worker_could_block(state);
  if (injected_.try_push(state, own_shard())) {
    job.release();
    return {};
  }
  std::shared_ptr<const rejection_policy> policy;
  runnable displaced;
  bool waits = false;
  {
    const locked guard(*this);
    // Again under the lock, so that on_shutdown() finds every job that is ever blocked.
    if (!is_shutdown()) {
      if (try_place(state)) {
        job.release();
        open_injection();
        return {};
      }
      policy = limits_.on_reject;
      waits = is(*policy, rejection::wait) ||
              (from == submitter::task && is(*policy, rejection::caller_runs));
    }
    if (waits) {
      if (from == submitter::thread) {
        require_may_block(waiting_for_room, this);
        state.retain();
      }
      block(*job.release());
    } else if (policy != nullptr && is(*policy, rejection::discard_oldest) && !queue_.empty()) {
      displaced = runnable(*displace_for(state));
      job.release();
    }
  }

  if (policy == nullptr) return admission().reject("it is shut down");
  if (!waits) return refuse(job, *policy);
  return from == submitter::task ? status() : wait_for_room(state, stop);
}

status pool_core::refuse(runnable& job, const rejection_policy& policy) {
  if (is(policy, rejection::abort)) return admission().reject(saturated);
  admission().note_rejection(saturated);
  if (is(policy, rejection::caller_runs)) {
    admission().extract(*job.release(), outcome::rejected)();
  } else if (const auto* const handler = std::get_if<rejection_handler>(&policy)) {
    (*handler)(admission().extract(*job.release(), outcome::rejected));
  }
  return {};
}

bool pool_core::try_place(job_state& job) {
  const bool wants_thread = size_ < limits_.core_threads || (idle_.empty() && may_grow());
  if (size_ == 0) {
    start_thread();
  } else if (wants_thread) {
    try_start_thread();
  }

  if (idle_.empty() && queue_.is_full()) return false;
  const bool was_blocked = job.kept_in == job_state::place::blocked;
  if (was_blocked) unblock(job);
  if (!idle_.empty()) {
    if (was_blocked) job.announce_admitted();
    work* item = begin(job);
    if (item == nullptr) item = next_job();  // A new thread must not idle beside a full queue.
    if (item != nullptr) give_to_spinner(*item);
    return true;
  }
  try {
    queue_.push(job);
  } catch (...) {
    if (was_blocked) block(job, true);
    throw;
  }
  own_shard().count_queued(job);
  resumptions_.note_arrival();
  if (was_blocked) job.announce_admitted();
  return true;
}

job_state* pool_core::displace_for(job_state& job) {
  job_state* const oldest = queue_.front();
  queue_.push(job);
  queue_.remove(*oldest);
  own_shard().uncount(*oldest);
  own_shard().count_queued(job);
  return oldest;
}

void pool_core::block(job_state& job, bool first) noexcept {
  if (first) {
    blocked_.push_front(job);
  } else {
    blocked_.push_back(job);
  }
  job.kept_in = job_state::place::blocked;
}

void pool_core::unblock(job_state& job) noexcept {
  blocked_.remove(job);
  job.kept_in = job_state::place::elsewhere;
}

void pool_core::admit_blocked() noexcept {
  try {
    while (!blocked_.empty() && try_place(*blocked_.front())) {
    }
  } catch (...) {
    // They keep their place, and the next thread to look for work takes them straight from it.
    log().warn(topic::threads, "cannot queue a waiting job: ", describe(std::current_exception()));
  }
}

work* pool_core::begin(job_state& job) noexcept {
  if (!job.try_claim()) {
    job.release();  // Never the last reference: its canceller has yet to take our lock.
    return nullptr;
  }
  own_shard().count_begun(job);
  job.run = &start_claimed_job;
  return &job;
}

work* pool_core::next_job() noexcept {
  work* item = nullptr;
  while (item == nullptr) {
    if (injection_open_ && queue_.empty()) injected_.collect(queue_);
    job_state* job = queue_.front();
    if (job != nullptr) {
      queue_.remove(*job);
    } else if (job = blocked_.front(); job != nullptr) {
      unblock(*job);
      job->announce_admitted();
    } else {
      return nullptr;
    }
    item = begin(*job);
  }
  return item;
}

bool pool_core::withdraw(job_state& job) noexcept {
  const locked guard(*this);
  const job_state::place place = job.kept_in;
  if (place == job_state::place::queue) queue_.remove(job);
  if (place == job_state::place::blocked) unblock(job);
  own_shard().uncount(job);
  admit_blocked();
  return place != job_state::place::elsewhere;
}

void pool_core::on_shutdown() noexcept {
  work_list refused;
  {
    const locked guard(*this);
    while (job_state* const job = blocked_.front()) {
      unblock(*job);
      refused.push_back(*job);
    }
    notify_idle();
  }
  while (work* const job = refused.pop_front()) {
    admission().note_rejection("it was shut down while the job waited for room");
    const runnable dropped(static_cast<job_state&>(*job));
  }
}

void pool_core::take_unstarted(work_list& jobs) noexcept {
  const locked guard(*this);
  while (job_state* const job = queue_.front()) {
    queue_.remove(*job);
    jobs.push_back(*job);
  }
  resumptions_.take_if(&is_new_job, jobs);
}

bool starts_plain_job(const work& item) noexcept {
  return item.run == &start_claimed_job && !static_cast<const job_state&>(item).is_coroutine();
}

}  // namespace weft::detail
