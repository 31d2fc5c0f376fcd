// Threads that block on a thread_pool: for room in its queue, or, if they are its own, for a job
// that only they could run.

#include <exception>
#include <optional>
#include <utility>

#include "runtime/blocking.hpp"
#include "thread_pool/pool_core.hpp"

namespace weft::detail {
namespace {

/// For a call whose target is a pool, under that pool's lock.
bool is_over(const blocking_call& call) noexcept {
  const auto& job = static_cast<const job_state&>(call.awaited);
  return job.is_ready() || call.stop.stop_requested() ||
         (call.end == blocking_call::until::admitted && job.was_admitted());
}

}  // namespace

status pool_core::wait_for_room(job_state& job, const std::stop_token& stop) {
  status if_still_blocked = status::cancelled();
  try {
    const blocking_call blocked(waiting_for_room, this, job, blocking_call::until::admitted, stop);
    job.block_for_admission(stop);
  } catch (...) {
    if_still_blocked = status(std::current_exception());
  }
  if (!job.was_admitted() && drop_if_blocked(job)) {
    job.release();
    return if_still_blocked;
  }
  job.block_for_admission({});  // A shutdown that has taken it may still be freeing its captures.
  const bool was_admitted = job.was_admitted();
  job.release();
  if (was_admitted) return {};
  return admission().rejection_error("it was shut down while the caller waited for room");
}

bool pool_core::drop_if_blocked(job_state& job) noexcept {
  runnable dropped;  // After the lock is released.
  const locked guard(*this);
  if (job.kept_in != job_state::place::blocked) return false;
  unblock(job);
  dropped = runnable(job, outcome::cancelled);
  return true;
}

void pool_core::warn_if_worker_could_block(const job_state& job) noexcept {
  const std::optional<rejection> policy = policy_to_warn_of_.load(std::memory_order_relaxed);
  if (policy != rejection::wait && (policy != rejection::caller_runs || !job.blocks_its_caller())) {
    return;
  }
  policy_to_warn_of_.store(std::nullopt, std::memory_order_relaxed);
  log().warn(topic::rejection, "a worker of the work-stealing pool '", this_thread.home->name(),
             policy == rejection::wait ? "' submits under rejection::wait"
                                       : "' submits a coroutine under rejection::caller_runs",
             ", which will throw std::logic_error once the queue is full, since a worker may not "
             "block. Use co_await run() there.");
}

bool pool_core::is_last_free_thread() const noexcept {
  if (waiting_for_pool_ < size_ - 1) return false;
  int stuck = 0;
  for (const auto* each = threads_.front(); each != nullptr; each = threads_.next(*each)) {
    const blocking_call* const call = each->blocked_in;
    if (call != nullptr && call->target == this && !is_over(*call)) ++stuck;
  }
  return stuck == size_ - 1;
}

bool pool_core::grows_for(const future_state* awaited) noexcept {
  // A new job, or one that wakes, may still get a thread. One in the queue has had its chance.
  const auto* const job = static_cast<const job_state*>(awaited);
  if (job != nullptr && job->kept_in != job_state::place::elsewhere) {
    return start_threads_for_queue();
  }
  return size_ < limits_.core_threads || may_grow();
}

bool pool_core::can_do_without_caller(const future_state* awaited) noexcept {
  const locked guard(*this);
  return !is_last_free_thread() || (awaited != nullptr && awaited->is_ready()) ||
         grows_for(awaited);
}

bool pool_core::try_begin_blocking(void* worker, const blocking_call& call) noexcept {
  if (is_in_factory()) return true;
  auto& thread = *static_cast<pool_thread*>(worker);
  const locked guard(*this);
  if (call.target == this) {
    if (is_last_free_thread() && !is_over(call) && !grows_for(&call.awaited)) return false;
    ++waiting_for_pool_;
  }
  thread.blocked_in = &call;
  return true;
}

void pool_core::end_blocking(void* worker) noexcept {
  if (is_in_factory()) return;
  const locked guard(*this);
  if (std::exchange(static_cast<pool_thread*>(worker)->blocked_in, nullptr)->target != this) return;
  --waiting_for_pool_;
  if (std::exchange(keeps_last_free_thread_, false)) notify_idle();
}

void pool_core::set_parked(void* worker, bool is_parked) noexcept {
  static_cast<pool_thread*>(worker)->is_parked.store(is_parked, std::memory_order_release);
}

int pool_core::busy_threads() noexcept {
  const locked guard(*this);
  int count = 0;
  for (const auto* each = threads_.front(); each != nullptr; each = threads_.next(*each)) {
    const bool waits =
        each->blocked_in != nullptr || each->is_parked.load(std::memory_order_acquire);
    if (each->has_work && !waits) ++count;
  }
  return count;
}

}  // namespace weft::detail
