#pragma once

#include <atomic>
#include <cstdint>

#include <weft/coro/detail/atomics.hpp>

namespace weft::detail {

/// The token between a thread that sleeps and those that wake it. A wake-up that comes first is
/// kept, and a system call is made only for a thread that has announced its sleep.
///
/// Every change is acq_rel and pairs with the others: the sleeper sees what was written before the
/// `notify` whose token it takes.
template <class Atomics = native_atomics>
class park_state {
 public:
  static constexpr std::uint32_t awake = 0, notified = 1, on_futex = 2, on_poller = 3, outside = 4;

  /// Announces a sleep `on_futex`, `on_poller` or `outside`, in another event loop. False if a
  /// token is there. `end` must follow.
  [[nodiscard]] bool begin(std::uint32_t where) noexcept {
    std::uint32_t expected = awake;
    return word_.compare_exchange_strong(expected, where, std::memory_order_acq_rel,
                                         std::memory_order_acquire);
  }

  /// Takes the token, if there is one. Returns the state before.
  std::uint32_t end() noexcept { return word_.exchange(awake, std::memory_order_acq_rel); }

  /// Leaves a token. Returns the state before, which says how to wake the thread.
  [[nodiscard]] std::uint32_t notify() noexcept {
    return word_.exchange(notified, std::memory_order_acq_rel);
  }

  [[nodiscard]] const auto& word() const noexcept { return word_; }

 private:
  typename Atomics::template atomic<std::uint32_t> word_{awake};
};

}  // namespace weft::detail
