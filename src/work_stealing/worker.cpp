// How a worker takes turns between the work that it has.

#include "work_stealing/worker.hpp"

#include <chrono>
#include <utility>

#include <weft/coro/detail/fork_join.hpp>

#include "platform/process_exit.hpp"
#include "work_stealing/stealing_core.hpp"
#include "work_stealing/suspended_deque.hpp"

namespace weft::detail {
namespace {

/// The pool's injection queue goes ahead of the worker's own after this many ready items. While it
/// has work, the two alternate instead.
constexpr int picks_between_injection_looks = 7;

}  // namespace

worker::worker(stealing_core& pool, int index)
    : driver_(pool.concurrency() == 1 ? polled_by::one_worker : polled_by::several,
              &pool.watchdog_signal()),
      pool_(pool),
      index_(index),
      victims_(index, pool.concurrency() + stealing_core::most_guests, pool.sleepers().awake(),
               pool.victims()) {
  deque_.idle_counts = &pool.sleepers().idle_counts();
}

void worker::enter(worker_context& own) noexcept {
  own.is_work_stealing = true;
  this_thread.deque = &deque_;
  deque_.stack_limit.store(this_thread.stack_limit, std::memory_order_relaxed);
}

void worker::run() noexcept {
  worker_context own(pool_, static_cast<unsigned>(index_) + 1, &driver_, this);
  enter(own);
  for (;;) {
    // Read first: nothing is posted from outside once the pool is drained.
    const bool drained = pool_.is_drained();
    work* item = next_local();
    if (item == nullptr) item = search();
    if (item != nullptr) {
      run_item(*item);
      continue;
    }
    stop_if_halted();
    if (drained) break;
    sleep();
  }
  mark_parked();
}

void worker::run_item(work& item) noexcept {
  stop_if_halted();
  wake_for_remaining_work();
  const job_state* const job = job_of(item);
  set_job(job);
  if (pool_.has_priorities()) band_.store(band_of(job), std::memory_order_relaxed);
  has_new_item_ = true;
  item.run(item);
  set_job(nullptr);
}

void worker::stop_if_halted() noexcept {
  if (pool_.lifecycle().is_halted()) [[unlikely]] {
    mark_parked();
    sleep_until_process_ends();
  }
}

void worker::post(work& item, band its) noexcept {
  ready(its).push(item);
  if (defers_wake_) {
    wake_pending_ = true;
  } else {
    pool_.wake_thief(*this);
  }
}

void worker::post_woken(work& item, band its) noexcept {
  // What a poll wakes has no waker to follow, and joins the queue.
  const bool follows = !polling_ && slot_open_ && its == running_band();
  if (!follows || !ready(its).try_push_next(item)) ready(its).push(item);
  if (defers_wake_) {
    wake_pending_ = true;
  } else if (pool_.sleepers().is_unattended()) {
    pool_.wake_thief(*this);
  }
}

void worker::requeue(work& item) noexcept {
  // If a fork is overdue, this task makes way for it, and end_turn() need not.
  if (!std::exchange(fork_overdue_, false) && overtaken_.keeps_place(deque_.forks)) {
    yielded_ = static_cast<frame*>(&item);
    this_thread.budget = 0;  // Then next_local() sees whether its slice is over.
    return;
  }
  ready(running_band()).push(item);
  wake_pending_ = true;
}

void worker::interrupt() noexcept {
  deque_.stack_limit.store(local_deque::interrupt, std::memory_order_relaxed);
}

void worker::count_checkpoint() noexcept {
  metrics_.checkpoints.store(metrics_.checkpoints.load(std::memory_order_relaxed) + 1,
                             std::memory_order_seq_cst);  // See watchdog_state.
}

bool worker::checkpoint() noexcept {
  // Before the count, so as not to wipe out an interrupt from a watchdog that has seen the count.
  deque_.stack_limit.store(this_thread.stack_limit, std::memory_order_relaxed);
  count_checkpoint();
  pool_.watchdog_signal().unpark();
  deque_.forks.fence_oldest();
  const time_point now = std::chrono::steady_clock::now();
  const bool ends_slice = slicer_.refill(now);
  if (!turn_over_ && (ends_slice || running_band() == low_band)) {
    polling_ = true;
    driver_.poll(now);
    polling_ = false;
    turn_over_ = ends_slice ? end_slice(now) : is_outranked();
  }
  // The slice was used up by others. A task that has only just begun will likely wait before the
  // next checkpoint, and a yield would put that wait off by the length of the queue.
  const bool has_just_begun = std::exchange(has_new_item_, false) && !slicer_.is_slow();
  const bool must_yield = turn_over_ && (!has_just_begun || fork_overdue_);
  this_thread.budget = must_yield ? 0 : slicer_.budget();
  return must_yield;
}

band_set worker::waiting_bands() const noexcept {
  band_set waiting;
  for (const band each : pool_.bands()) {
    waiting[each] = !queues_[each].ready.empty() || !queues_[each].suspended.empty() ||
                    (!is_guest() && !pool_.injection_queue(each).empty());
  }
  return waiting;
}

bool worker::is_outranked() noexcept {
  return picker_.pick(waiting_bands().set(running_band())) != running_band();
}

bool worker::end_slice(time_point now) noexcept {
  note_cpu();
  const bool in_task = this_thread.node != nullptr;
  fork_overdue_ = in_task && overtaken_.is_overdue(deque_.forks);
  const band own = running_band();
  if (pool_.has_priorities()) {
    steal_above(highest_of(waiting_bands().set(own)), now);
    picker_.end_slice(waiting_bands().set(own));
    if (is_outranked()) return true;
  }
  return fork_overdue_ || waiting_bands()[own];
}

work* worker::pop_injected(band in) noexcept {
  return is_guest() ? nullptr : pool_.injection_queue(in).pop();
}

work* worker::next_local() noexcept {
  this_thread.budget -= cost_of_wait;
  if ((this_thread.budget < 0 && !turn_over_) ||
      deque_.stack_limit.load(std::memory_order_relaxed) == local_deque::interrupt) {
    checkpoint();
  }
  if (turn_over_) end_turn();
  if (yielded_ != nullptr) return std::exchange(yielded_, nullptr);
  // Nothing else begins while the deque has forks: it could bury them for as long as it runs.
  if (frame* const entry = deque_.forks.pop()) return &claim(*entry);
  return pool_.has_priorities() ? next_by_priority() : next_in(normal_band);
}

work* worker::next_by_priority() noexcept {
  band_set waiting = waiting_bands();
  if (waiting.any() && highest_of(waiting) > running_band()) {
    steal_above(highest_of(waiting), std::chrono::steady_clock::now());
    waiting = waiting_bands();
  }
  // A band may turn out empty, if a thief was faster.
  for (; waiting.any(); waiting = waiting_bands()) {
    if (work* const item = next_in(picker_.pick(waiting))) return item;
  }
  slot_open_ = true;
  return nullptr;
}

work* worker::next_in(band in) noexcept {
  if (work* const item = ready(in).has_next() ? next_woken(in) : nullptr) return item;
  slot_open_ = true;
  const bool ready_first = turns_[in].ready_first;
  if (work* const item = ready_first ? next_ready(in) : next_suspended(in)) return item;
  return ready_first ? next_suspended(in) : next_ready(in);
}

work* worker::next_injected_if_due(band in) noexcept {
  int& picks_left = turns_[in].picks_until_injection_look;
  if (picks_left-- > 0) return nullptr;
  work* const item = pop_injected(in);
  picks_left = item != nullptr ? 1 : picks_between_injection_looks;
  return item;
}

work* worker::next_woken(band in) noexcept {
  work* const item = next_injected_if_due(in);
  return item != nullptr ? item : ready(in).pop_next();
}

work* worker::next_ready(band in) noexcept {
  work* item = next_injected_if_due(in);
  if (item == nullptr) item = ready(in).pop();
  if (item == nullptr) item = pop_injected(in);
  if (item != nullptr) turns_[in].took_ready = true;
  return item;
}

work* worker::next_suspended(band in) noexcept {
  work* const tree = queues_[in].suspended.pop();
  return tree != nullptr ? &claim(*static_cast<frame*>(tree)) : nullptr;
}

work& worker::claim(frame& entry) noexcept {
  if (!suspended_deque::is_one(entry)) return claim_fork(entry);
  wake_pending_ = true;
  auto* const tree = static_cast<suspended_deque*>(&entry);
  const bool has_started = tree->yielded != nullptr;
  overtaken_ = tree->overtaken;
  frame& first = suspended_deque::unpack(tree, deque_.forks);
  return has_started ? first : claim_fork(first);
}

void worker::end_turn() noexcept {
  turn_over_ = false;
  this_thread.budget = slicer_.budget();
  // What was left in the slot by the turn before does not count as a turn.
  band_turn& turn = turns_[running_band()];
  if (slot_open_) turn.ready_first = !turn.took_ready;
  slot_open_ = turn.took_ready = false;
  band_queues& own = queues_[running_band()];
  // A task that keeps forking cannot yield, so its newest child goes behind the older forks.
  frame* const split_off = std::exchange(fork_overdue_, false) ? deque_.forks.pop() : nullptr;
  // Without memory the tree stays, and has another turn.
  if (suspended_deque* const tree = suspended_deque::pack(deque_.forks)) {
    tree->yielded = std::exchange(yielded_, nullptr);
    tree->overtaken = overtaken_;
    own.suspended.push(*tree);
  }
  if (split_off != nullptr) own.suspended.push(*split_off);
  if (yielded_ != nullptr) own.ready.push(*std::exchange(yielded_, nullptr));
  wake_pending_ = true;
}

}  // namespace weft::detail
