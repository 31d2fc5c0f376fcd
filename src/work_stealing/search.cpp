// What a worker does when it has no work: steal, spin a little, and sleep.

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <span>
#include <utility>

#include <weft/coro/detail/futex.hpp>
#include <weft/coro/detail/tracer.hpp>

#include "work_stealing/stealing_core.hpp"
#include "work_stealing/worker.hpp"

namespace weft::detail {
namespace {

constexpr int pauses_per_round = 8;
/// So that a search costs the same in a pool of any size. The last searcher looks at all others
/// before it sleeps, and passes on what it saw.
constexpr std::size_t victims_per_round = 4;
/// How long a watcher sleeps, and so how long a woken task may wait for a waker that blocks.
constexpr std::chrono::microseconds watch_time{100};

}  // namespace

bool worker::needs_thief() noexcept {
  const auto has_work = [this](band in) {
    const band_queues& own = queues_[in];
    return !own.suspended.empty() || (!own.ready.empty() && pool_.sleepers().is_unattended());
  };
  return std::ranges::any_of(pool_.bands(), has_work) || !deque_.forks.certainly_empty();
}

std::int64_t worker::forks_hint() const noexcept {
  std::int64_t count = std::max<std::int64_t>(deque_.forks.size_hint(), 0);
  for (const band in : pool_.bands()) count += queues_[in].suspended.size_hint();
  return count;
}

frame* worker::give_up_tree(band in) noexcept {
  if (work* const tree = queues_[in].suspended.pop()) return static_cast<frame*>(tree);
  return running_band() == in ? deque_.forks.steal() : nullptr;
}

work* worker::steal_from(worker& victim, band in, time_point now) noexcept {
  if (work* const item = victim.ready(in).steal(ready(in), now)) return item;
  if (victim.ready(in).was_in_use()) queue_in_use_ = victim.index_;
  frame* const entry = victim.give_up_tree(in);
  return entry != nullptr ? &claim(*entry) : nullptr;
}

void worker::count_steal(int victim) noexcept {
  metrics_.steals.fetch_add(1, std::memory_order_relaxed);
  if (tracer* const active = active_tracer()) active->on_steal(victim);
}

void worker::begin_pass() noexcept {
  // Acquire pairs with try_first(): the worker may be a new guest. A name that is lost here is
  // given again by the last searcher.
  const int named = first_victim_.load(std::memory_order_acquire);
  if (named != no_victim) first_victim_.store(no_victim, std::memory_order_relaxed);
  // A watch goes on while its queue is in use, even if the owner takes naps.
  const std::optional<int> watched = std::exchange(queue_in_use_, std::nullopt);
  victims_.begin_pass(named != no_victim ? named : watched);
}

std::span<const int> worker::next_victims(bool all) noexcept {
  if (victims_.is_pass_over()) begin_pass();
  return victims_.next(all ? std::numeric_limits<std::size_t>::max() : victims_per_round);
}

work* worker::steal(std::span<const int> victims, time_point now) noexcept {
  for (const band in : pool_.bands()) {
    if (work* const item = pool_.injection_queue(in).pop()) return item;
    for (const int victim : victims) {
      if (work* const item = steal_from(pool_.worker_at(victim), in, now)) {
        count_steal(victim);
        victims_.note_success(victim);
        return item;
      }
    }
  }
  return nullptr;
}

void worker::steal_above(band own, time_point now) noexcept {
  const auto workers = pool_.workers();
  if (workers.size() == 1 || is_guest()) return;
  // One victim is enough, however many there are: each of the others looks at one too.
  const std::size_t place =
      static_cast<std::size_t>(index_) + 1 + victims_.random_below(workers.size() - 1);
  worker& victim = *workers[place % workers.size()];
  for (const band in : std::span(all_bands).first(own)) {
    if (work* const item = victim.ready(in).steal(ready(in), now)) {
      ready(in).push(*item);
    } else if (frame* const entry = victim.give_up_tree(in)) {
      queues_[in].suspended.push(*entry);
    } else {
      continue;
    }
    count_steal(victim.index_);
    wake_pending_ = true;
    return;
  }
}

time_point worker::pause() noexcept {
  for (int i = 0; i < pauses_per_round; ++i) cpu_relax();
  return std::chrono::steady_clock::now();
}

void worker::note_cpu() noexcept { pool_.victims().set_cpu(index_, ::sched_getcpu()); }

work* worker::search() noexcept {
  searching_ = searching_ || pool_.sleepers().try_begin_search();
  if (!searching_) {
    queue_in_use_.reset();
    return nullptr;
  }
  note_cpu();
  begin_pass();
  time_point now = std::chrono::steady_clock::now();
  // Nobody was woken for any run queue during a watch, so the watcher looks at them all.
  work* item = steal(next_victims(was_watching_), now);
  // With I/O pending, the kernel has yet to hear of it; a wait both submits and reaps.
  const bool in_a_hurry = std::exchange(was_watching_, false) || driver_.io_in_flight() > 0;
  if (item != nullptr || !pool_.may_spin() || (in_a_hurry && !queue_in_use_)) return item;
  const time_point give_up = now + (in_a_hurry ? run_queue::steal_delay : spin_time);
  while (item == nullptr && !pool_.is_drained() &&
         now < std::min(give_up, driver_.timers().earliest())) {
    now = pause();
    item = steal(next_victims(), now);
  }
  return item;
}

void worker::wake_for_remaining_work() noexcept {
  if (std::exchange(searching_, false)) {
    const bool was_last = pool_.sleepers().end_search();
    pool_.wake_more_thieves(*this);
    if (was_last) pool_.wake_if_work_is_left();
  }
  if (std::exchange(wake_pending_, false) && needs_thief()) pool_.wake_thief(*this);
}

void worker::mark_parked() noexcept {
  metrics_.parked.store(true, std::memory_order_release);  // Pairs with busy_threads().
}

void worker::mark_running() noexcept {
  count_checkpoint();
  metrics_.parked.store(false, std::memory_order_seq_cst);  // See watchdog_state.
  pool_.watchdog_signal().unpark();
  note_cpu();
}

void worker::sleep() noexcept {
  was_watching_ = queue_in_use_.has_value() && pool_.sleepers().try_begin_watch();
  if (pool_.sleepers().announce_sleep(index_, searching_)) pool_.wake_if_work_is_left();

  mark_parked();
  polling_ = defers_wake_ = true;
  driver_.park(was_watching_ ? std::chrono::steady_clock::now() + watch_time : time_point::max());
  polling_ = defers_wake_ = false;
  mark_running();

  searching_ = pool_.sleepers().end_sleep(index_);
  if (was_watching_) searching_ = pool_.sleepers().end_watch(searching_);
  slicer_.reset();
  this_thread.budget = 0;
}

}  // namespace weft::detail
