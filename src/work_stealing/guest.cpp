// `block_on`, whose caller is a *guest*: a worker for the length of one job, that runs no other.
//
// Thieves and the watchdog treat it like any worker. It has no timers or I/O of its own, leaves the
// injection queue alone, and steals only forks of its job. Once it has searched in vain it leaves,
// and the workers finish the job.

#include <chrono>
#include <new>
#include <utility>

#include <weft/coro/detail/fork_join.hpp>
#include <weft/coro/detail/tracer.hpp>

#include "platform/process_exit.hpp"
#include "runtime/blocking.hpp"
#include "work_stealing/stealing_core.hpp"
#include "work_stealing/suspended_deque.hpp"
#include "work_stealing/worker.hpp"

namespace weft {
namespace detail {
namespace {

/// Most searches only wait for the last piece of a loop, and end before a split would pay.
constexpr std::chrono::microseconds unannounced_search_time{2};

}  // namespace

void stealing_core::take_part(runnable job) {
  require_may_block("block_on", this);
  require_same_copy(*this, *job.get());
  const keep_alive_guard alive(*this);
  runnable owned = std::move(job);  // Dropped before the guard.
  admission().enter(*owned.get()).throw_if_failed();
  own_shard().count_queued(*owned.get());
  owned->run = &run_job;
  trace_post(*owned.get());

  worker* const guest = try_take_guest();
  if (guest == nullptr) {
    post(*owned.release());
    return;
  }
  // With a CPU to spare, the guest is one thread more.
  const bool has_reserved = concurrency() >= cpus_ && sleepers_.try_reserve();
  sleepers_.begin_visit(guest->index());
  guest->run_as_guest(*owned.release());
  sleepers_.end_visit(guest->index());
  if (has_reserved && sleepers_.end_reservation()) wake_if_work_is_left();
  const brief_lock_guard lock(guests_lock_);
  spare_guests_.push_back(guest);
}

worker* stealing_core::try_take_guest() noexcept {
  const lock_guard lock(guests_lock_);
  if (!spare_guests_.empty()) {
    worker* const guest = spare_guests_.back();
    spare_guests_.pop_back();
    return guest;
  }
  const std::size_t index = workers_and_guests().size();
  if (index == workers_.size()) return nullptr;
  try {
    workers_[index] = std::make_unique<worker>(*this, static_cast<int>(index));
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  made_.store(index + 1, std::memory_order_seq_cst);  // Pairs with workers_and_guests().
  return workers_[index].get();
}

void stealing_core::end_reservations() noexcept {
  while (sleepers_.end_reservation()) wake_if_work_is_left();
}

void worker::run_as_guest(job_state& job) noexcept {
  const exit_watch watch;
  worker_context own(pool_, 0, nullptr, this);
  enter(own);
  only_job_ = &job;
  mark_running();
  this_thread.budget = slicer_.budget();
  for (work* item = &job; item != nullptr;) {
    run_item(*item);
    item = next_local();
    if (item == nullptr) item = search_as_guest();
  }
  mark_parked();
}

work* worker::search_as_guest() noexcept {
  if (only_job_->is_ready()) return nullptr;
  const time_point began = std::chrono::steady_clock::now();
  const time_point give_up = began + (pool_.may_spin() ? spin_time : std::chrono::seconds(0));
  bool is_announced = false;
  work* item = steal_own_fork();
  for (time_point now = began; item == nullptr && now < give_up && !only_job_->is_ready();) {
    if (now > began + unannounced_search_time && !std::exchange(is_announced, true)) {
      pool_.sleepers().begin_guest_search();
    }
    now = pause();
    item = steal_own_fork();
  }
  if (is_announced) pool_.sleepers().end_guest_search();
  return item;
}

work* worker::steal_own_fork() noexcept {
  for (const int index : next_victims()) {
    worker& victim = pool_.worker_at(index);
    // Only a hint: the victim may have gone on to another job by the time of the steal.
    while (victim.metrics_.job.load(std::memory_order_relaxed) == only_job_) {
      frame* const entry = victim.deque_.forks.steal();
      if (entry == nullptr) break;
      if (suspended_deque::is_one(*entry)) {
        // Whose it is cannot be told. It goes to a worker, as if that had stolen it.
        entry->run = [](work& tree) noexcept {
          static_cast<worker*>(current_context->worker)->adopt(static_cast<frame&>(tree));
        };
      } else if (takes(claim_fork(*entry))) {
        count_steal(index);
        return entry;
      }
      pool_.post(*entry);
    }
  }
  return nullptr;
}

void worker::adopt(frame& tree) noexcept {
  queues_[normal_band].suspended.push(tree);
  wake_pending_ = true;
}

}  // namespace detail

void work_stealing_pool::take_part(detail::runnable job) {
  try {
    static_cast<detail::stealing_core&>(core()).take_part(std::move(job));
  } catch (const rejected_error&) {
    detail::hold_main_thread_during_exit();
    throw;
  }
}

}  // namespace weft
