// What a worker does when it has no work: steal, spin a little, and sleep.

#include <algorithm>
#include <chrono>
#include <utility>

#include <weft/coro/detail/futex.hpp>

#include "work_stealing/stealing_core.hpp"
#include "work_stealing/worker.hpp"

namespace weft::detail {
namespace {

/// About what a sleep and a wake-up cost, so spinning at most doubles the waste.
constexpr std::chrono::microseconds spin_time{30};
constexpr int pauses_per_round = 16;
constexpr std::int64_t most_ready_stolen = 32;

}  // namespace

bool worker::has_work() const noexcept {
  return !ready_.empty() || !suspended_.empty() || !deque_.forks.certainly_empty();
}

work* worker::steal_from(worker& victim) noexcept {
  if (work* const item = victim.ready_.pop_and_share(ready_, most_ready_stolen)) return item;
  if (work* const item = next_suspended(victim)) return item;
  frame* const entry = victim.deque_.forks.steal();
  return entry != nullptr ? &claim(*entry) : nullptr;
}

work* worker::steal() noexcept {
  if (work* const item = pool_.injection_queue().pop()) return item;
  const auto workers = pool_.workers();
  random_ = (random_ * 1'664'525U) + 1'013'904'223U;  // A linear congruential step.
  const std::size_t first = (random_ >> 16U) % workers.size();
  for (std::size_t i = 0; i < workers.size(); ++i) {
    worker& victim = *workers[(first + i) % workers.size()];
    if (&victim == this) continue;
    if (work* const item = steal_from(victim)) {
      metrics_.steals.fetch_add(1, std::memory_order_relaxed);
      return item;
    }
  }
  return nullptr;
}

work* worker::search() noexcept {
  searching_ = searching_ || pool_.sleepers().try_begin_search();
  if (!searching_) return nullptr;
  work* item = steal();
  // With I/O pending, the kernel has yet to hear of it; a wait both submits and reaps.
  if (item != nullptr || driver_.io_in_flight() > 0 || !pool_.may_spin()) return item;
  const time_point give_up = std::chrono::steady_clock::now() + spin_time;
  while (item == nullptr && !pool_.is_drained() &&
         std::chrono::steady_clock::now() < std::min(give_up, driver_.timers().earliest())) {
    for (int i = 0; i < pauses_per_round; ++i) cpu_relax();
    item = steal();
  }
  return item;
}

void worker::wake_for_remaining_work() noexcept {
  if (std::exchange(searching_, false) && pool_.sleepers().end_search()) {
    pool_.wake_if_work_is_left();
  }
  if (std::exchange(wake_pending_, false) && has_work()) pool_.wake_thief();
}

void worker::sleep() noexcept {
  deque_.forks.advance_boundary();
  if (pool_.sleepers().announce_sleep(index_, searching_)) pool_.wake_if_work_is_left();

  metrics_.parked.store(true, std::memory_order_relaxed);
  defers_wake_ = true;
  driver_.park();
  defers_wake_ = false;
  count_checkpoint();
  metrics_.parked.store(false, std::memory_order_seq_cst);  // See watchdog_state.
  pool_.watchdog_signal().unpark();

  searching_ = pool_.sleepers().end_sleep(index_);
  slicer_.reset();
  this_thread.budget = 0;
}

}  // namespace weft::detail
