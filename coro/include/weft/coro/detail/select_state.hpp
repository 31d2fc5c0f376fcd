#pragma once

// Which arm of one `select` takes effect, and when the select is over.
//
//   C1. An arm takes effect only after it is *chosen*, and at most one is.
//   C2. The choice is made under a lock, so a chooser can try the operation and leave the choice
//       open if that fails. No other lock is taken under it.
//   C3. The select's own task chooses without this lock only while no arm is visible to others.
//       So nobody ever has to choose in two selects at once.
//   C4. The select is over when every arm that started has ended, the losers by being aborted.

#include <atomic>
#include <cstdint>

#include <weft/coro/detail/atomics.hpp>

namespace weft::detail {

template <class Arm, class Atomics = native_atomics>
class select_state {
 public:
  // Before any arm is visible (C3). Relaxed: whatever shows an arm to others publishes these.

  void choose(Arm& arm) noexcept { winner_.store(&arm, std::memory_order_relaxed); }
  void expect(std::int32_t arms) noexcept { pending_.store(arms, std::memory_order_relaxed); }

  /// Chooses `arm` if the choice is open and `take_effect()` returns true (C2). Returns whether
  /// `arm` is the winner.
  template <class TakeEffect>
  bool choose_if(Arm& arm, TakeEffect take_effect) noexcept {
    const lock_guard lock(lock_);
    if (winner() == nullptr && take_effect()) choose(arm);
    return winner() == &arm;
  }

  /// Counts the end of an arm. True for the last (C4), which must end the select. acq_rel pairs
  /// with the other arms' ends: the last one sees the winner and its result.
  [[nodiscard]] bool arrive() noexcept {
    return pending_.fetch_sub(1, std::memory_order_acq_rel) == 1;
  }

  /// Null if there is none. Relaxed: it is read under the lock, before any arm is visible, or after
  /// the last `arrive`.
  [[nodiscard]] Arm* winner() const noexcept { return winner_.load(std::memory_order_relaxed); }

 private:
  typename Atomics::mutex lock_;
  typename Atomics::template atomic<std::int32_t> pending_{0};
  typename Atomics::template atomic<Arm*> winner_{nullptr};
};

}  // namespace weft::detail
