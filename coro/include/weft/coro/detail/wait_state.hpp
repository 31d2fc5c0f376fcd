#pragma once

// Cancellation against completion, for one wait.
//
//   W1. The task resumes exactly once: when the wait is `done` and nobody `holds` it.
//   W2. The starter holds the wait while it sets it up. A canceller holds it while it aborts it.
//       So either may go on using the wait while another thread completes it.
//   W3. A stop that finds the wait held is carried out by the holder.
//   W4. A signaller that has something to give `claims` the wait first. Of a claim and a stop only
//       the first counts, so no permit or message goes to a task that then throws.

#include <atomic>
#include <cstdint>

#include <weft/coro/detail/atomics.hpp>

namespace weft::detail {

/// Every change is acq_rel and pairs with every other: whoever resumes the task has seen all that
/// the starter, the completer and the canceller wrote.
template <class Atomics = native_atomics>
class wait_state {
 public:
  /// True if the caller now holds the wait, and must `release` it.
  [[nodiscard]] bool request_stop() noexcept {
    const std::uint8_t before = set_unless(stopping | held, stopping | claimed | done);
    return (before & (stopping | claimed | done | held)) == 0;
  }

  /// True if the caller may give the wait its result, and must `complete` it.
  [[nodiscard]] bool try_claim() noexcept {
    return (set_unless(claimed, stopping) & stopping) == 0;
  }

  /// True if the caller must resume the task.
  [[nodiscard]] bool complete() noexcept {
    // Once it is claimed and let go, nobody else changes it. Acquire pairs with release().
    if (bits_.load(std::memory_order_acquire) == claimed) return true;
    return (bits_.fetch_or(done, std::memory_order_acq_rel) & held) == 0;
  }

  /// Lets go, after calling `abort` if a stop is due. True if the caller must resume the task.
  template <class Abort>
  [[nodiscard]] bool release(Abort abort) noexcept {
    bool aborted = false;
    std::uint8_t bits = bits_.load(std::memory_order_acquire);
    for (;;) {
      if ((bits & done) != 0) return true;
      if ((bits & stopping) != 0 && !aborted) {
        aborted = true;
        abort();
      }
      if (bits_.compare_exchange_strong(bits, static_cast<std::uint8_t>(bits & ~held),
                                        std::memory_order_acq_rel, std::memory_order_acquire)) {
        return false;
      }
    }
  }

  /// Relaxed: it never turns false again, and the caller takes nothing from the canceller.
  [[nodiscard]] bool is_stopping() const noexcept {
    return (bits_.load(std::memory_order_relaxed) & stopping) != 0;
  }

  /// Whether it has started, and nothing has come to end it. Acquire pairs with release().
  [[nodiscard]] bool is_blocked() const noexcept {
    return bits_.load(std::memory_order_acquire) == 0;
  }

 private:
  static constexpr std::uint8_t held = 1, stopping = 2, claimed = 4, done = 8;

  std::uint8_t set_unless(std::uint8_t wanted, std::uint8_t forbidden) noexcept {
    std::uint8_t bits = bits_.load(std::memory_order_relaxed);  // The exchange checks it.
    while ((bits & forbidden) == 0 &&
           !bits_.compare_exchange_strong(bits, static_cast<std::uint8_t>(bits | wanted),
                                          std::memory_order_acq_rel, std::memory_order_relaxed)) {
    }
    return bits;
  }

  typename Atomics::template atomic<std::uint8_t> bits_{held};
};

}  // namespace weft::detail
