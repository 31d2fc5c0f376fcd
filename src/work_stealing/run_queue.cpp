#include "work_stealing/run_queue.hpp"

namespace weft::detail {
namespace {

constexpr std::int64_t most_stolen_at_once = 32;
constexpr int most_slot_uses_in_a_row = 16;

/// For a count that only one thread writes.
void increment(std::atomic<std::int64_t>& count) noexcept {
  count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

}  // namespace

work* run_queue::pop() noexcept {
  if (slot_uses_in_a_row_ != 0) slot_uses_in_a_row_ = 0;  // Thieves read this line.
  work* const item = queue_.pop();
  if (item != nullptr) increment(pops_);
  return item;
}

bool run_queue::try_push_next(work& item) noexcept {
  if (has_next() || slot_uses_in_a_row_ == most_slot_uses_in_a_row) return false;
  ++slot_uses_in_a_row_;
  increment(slot_uses_);
  next_.store(&item, std::memory_order_seq_cst);  // Pairs with empty() and pop_next().
  return true;
}

work* run_queue::pop_next() noexcept {
  // Acquire pairs with try_push_next(), for a thief.
  return has_next() ? next_.exchange(nullptr, std::memory_order_acquire) : nullptr;
}

work* run_queue::steal(run_queue& own, time_point now) noexcept {
  constexpr std::memory_order relaxed = std::memory_order_relaxed;
  // Each look takes the owner's cache line away, so all thieves share one.
  if (now < next_look_.load(relaxed)) return nullptr;

  const std::int64_t slot_uses = slot_uses_.load(relaxed);
  const std::int64_t pops = pops_.load(relaxed);
  const bool same_slot = slot_uses == slot_uses_seen_.load(relaxed);
  const std::int64_t pops_when_drained = pops_when_drained_.load(relaxed);
  work* item = same_slot ? pop_next() : nullptr;
  if (item == nullptr && pops < pops_when_drained) {
    item = queue_.pop_and_share(own.queue_, most_stolen_at_once);
  }
  if (item != nullptr) return item;

  const std::int64_t size = queue_.size_hint();
  // A queue at rest leaves both lines shared, so that any number of thieves look for free.
  if (same_slot && size == 0 && pops == pops_when_drained && !was_in_use()) return nullptr;
  in_use_.store(!same_slot || size > 0 || pops > pops_when_drained, relaxed);
  slot_uses_seen_.store(slot_uses, relaxed);
  pops_when_drained_.store(pops + size, relaxed);
  next_look_.store(now + steal_delay, relaxed);
  return nullptr;
}

}  // namespace weft::detail
