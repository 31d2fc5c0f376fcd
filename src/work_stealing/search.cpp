// What a worker does when it has no work: steal, spin a little, and sleep.

#include <algorithm>
#include <chrono>
#include <span>
#include <utility>

#include <weft/coro/detail/futex.hpp>

#include "work_stealing/stealing_core.hpp"
#include "work_stealing/worker.hpp"

namespace weft::detail {
namespace {

/// About what a sleep and a wake-up cost, so spinning at most doubles the waste.
constexpr std::chrono::microseconds spin_time{30};
constexpr int pauses_per_round = 16;
/// How long a watcher sleeps, and so how long a woken task may wait for a waker that blocks.
constexpr std::chrono::microseconds watch_time{100};

}  // namespace

bool worker::needs_thief() const noexcept {
  const auto has_work = [this](band in) {
    const band_queues& own = queues_[in];
    return !own.suspended.empty() || (!own.ready.empty() && pool_.sleepers().is_unattended());
  };
  return std::ranges::any_of(pool_.bands(), has_work) || !deque_.forks.certainly_empty();
}

frame* worker::give_up_tree(band in) noexcept {
  if (work* const tree = queues_[in].suspended.pop()) return static_cast<frame*>(tree);
  return running_band() == in ? deque_.forks.steal() : nullptr;
}

std::size_t worker::random_below(std::size_t limit) noexcept {
  random_ = (random_ * 1'664'525U) + 1'013'904'223U;  // A linear congruential step.
  return (random_ >> 16U) % limit;
}

work* worker::steal_from(worker& victim, band in, time_point now) noexcept {
  if (work* const item = victim.ready(in).steal(ready(in), now)) return item;
  saw_queue_in_use_ = saw_queue_in_use_ || victim.ready(in).was_in_use();
  frame* const entry = victim.give_up_tree(in);
  return entry != nullptr ? &claim(*entry) : nullptr;
}

work* worker::steal(time_point now) noexcept {
  saw_queue_in_use_ = false;
  const auto workers = pool_.workers();
  for (const band in : pool_.bands()) {
    if (work* const item = pool_.injection_queue(in).pop()) return item;
    const std::size_t first = random_below(workers.size());
    for (std::size_t i = 0; i < workers.size(); ++i) {
      worker& victim = *workers[(first + i) % workers.size()];
      if (&victim == this) continue;
      if (work* const item = steal_from(victim, in, now)) {
        metrics_.steals.fetch_add(1, std::memory_order_relaxed);
        return item;
      }
    }
  }
  return nullptr;
}

void worker::steal_above(band own, time_point now) noexcept {
  const auto workers = pool_.workers();
  if (workers.size() == 1) return;
  // One victim is enough, however many there are: each of the others looks at one too.
  const std::size_t place = static_cast<std::size_t>(index_) + 1 + random_below(workers.size() - 1);
  worker& victim = *workers[place % workers.size()];
  for (const band in : std::span(all_bands).first(own)) {
    if (work* const item = victim.ready(in).steal(ready(in), now)) {
      ready(in).push(*item);
    } else if (frame* const entry = victim.give_up_tree(in)) {
      queues_[in].suspended.push(*entry);
    } else {
      continue;
    }
    metrics_.steals.fetch_add(1, std::memory_order_relaxed);
    wake_pending_ = true;
    return;
  }
}

work* worker::search() noexcept {
  searching_ = searching_ || pool_.sleepers().try_begin_search();
  if (!searching_) return nullptr;
  time_point now = std::chrono::steady_clock::now();
  work* item = steal(now);
  // With I/O pending, the kernel has yet to hear of it; a wait both submits and reaps.
  const bool in_a_hurry = std::exchange(was_watching_, false) || driver_.io_in_flight() > 0;
  if (item != nullptr || !pool_.may_spin() || (in_a_hurry && !saw_queue_in_use_)) return item;
  const time_point give_up = now + (in_a_hurry ? run_queue::steal_delay : spin_time);
  while (item == nullptr && !pool_.is_drained() &&
         now < std::min(give_up, driver_.timers().earliest())) {
    for (int i = 0; i < pauses_per_round; ++i) cpu_relax();
    now = std::chrono::steady_clock::now();
    item = steal(now);
  }
  return item;
}

void worker::wake_for_remaining_work() noexcept {
  if (std::exchange(searching_, false) && pool_.sleepers().end_search()) {
    pool_.wake_if_work_is_left();
  }
  if (std::exchange(wake_pending_, false) && needs_thief()) pool_.wake_thief();
}

void worker::mark_parked() noexcept {
  metrics_.parked.store(true, std::memory_order_release);  // Pairs with busy_threads().
}

void worker::sleep() noexcept {
  deque_.forks.advance_boundary();
  was_watching_ = std::exchange(saw_queue_in_use_, false) && pool_.sleepers().try_begin_watch();
  if (pool_.sleepers().announce_sleep(index_, searching_)) pool_.wake_if_work_is_left();

  mark_parked();
  polling_ = defers_wake_ = true;
  driver_.park(was_watching_ ? std::chrono::steady_clock::now() + watch_time : time_point::max());
  polling_ = defers_wake_ = false;
  count_checkpoint();
  metrics_.parked.store(false, std::memory_order_seq_cst);  // See watchdog_state.
  pool_.watchdog_signal().unpark();

  searching_ = pool_.sleepers().end_sleep(index_);
  if (was_watching_) searching_ = pool_.sleepers().end_watch(searching_);
  slicer_.reset();
  this_thread.budget = 0;
}

}  // namespace weft::detail
