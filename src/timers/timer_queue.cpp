#include "timers/timer_queue.hpp"

#include <utility>

#include <weft/coro/detail/stop_tree.hpp>

#include "platform/in_steps.hpp"

namespace weft::detail {

void timer_queue::insert(timer& entry) noexcept {
  wheel_.insert(entry);
  count(1);
  // Removal leaves `earliest_` alone, so arming and cancelling in a loop wakes nobody.
  if (entry.deadline >= earliest()) return;
  earliest_.store(entry.deadline, std::memory_order_seq_cst);  // Pairs with earliest().
  owner_.on_earlier_deadline();
}

bool timer_queue::remove(timer& entry) noexcept {
  const bool removed = wheel_.remove(entry);
  if (removed) count(-1);
  return removed;
}

bool timer_queue::disarm(timer& entry) noexcept {
  const brief_lock_guard lock(lock_);
  return remove(entry);
}

void timer_queue::for_each(const std::function<void(const timer&)>& visit) noexcept {
  std::int64_t left = size();  // So that it ends although timers keep coming.
  if (left == 0) return;
  bool has_begun = false;
  in_steps([&] {
    const lock_guard lock(lock_);
    if (!std::exchange(has_begun, true)) {
      wheel_.begin_walk();
      left = size();
    }
    for (int i = 0; i < items_per_step; ++i) {
      const timer* const entry = left-- > 0 ? wheel_.walk_on() : nullptr;
      if (entry == nullptr) return true;
      visit(*entry);
    }
    return false;
  });
}

void timer_queue::expire(time_point now) noexcept {
  constexpr int most_expired = 1024;
  stop_batch stops;  // Delivered after the lock is released.
  for (int expired = 0; expired < most_expired && earliest() <= now;) {
    const lock_guard lock(lock_);
    int steps = steps_per_hold;
    while (timer* const due = wheel_.pop_due(now, steps)) {
      count(-1);
      ++expired;
      due->expire(stops);
    }
    refresh_earliest();
    if (steps > 0) return;
  }
}

time_point timer_queue::next_deadline() noexcept {
  // With no timer known, one that is being armed finds `earliest_` later than its own and wakes us.
  if (earliest() == time_point::max()) return time_point::max();
  const lock_guard lock(lock_);
  return refresh_earliest();
}

time_point timer_queue::refresh_earliest() noexcept {
  const time_point next = wheel_.earliest();
  earliest_.store(next, std::memory_order_relaxed);  // Later than before, so nobody need know.
  return next;
}

}  // namespace weft::detail
