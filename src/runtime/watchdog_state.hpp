#pragma once

#include <atomic>
#include <cstdint>

#include <weft/coro/detail/atomics.hpp>
#include <weft/coro/detail/futex.hpp>

namespace weft::detail {

/// What a watchdog sleeps on. While it *ticks*, it finds changes by itself. While it is *parked*,
/// it must be told.
///
/// Whoever makes a change stores it and then calls `unpark`. The watchdog calls `begin_park` and
/// then looks again. All four steps are seq_cst, so one side sees the other.
template <class Atomics = native_atomics>
class watchdog_state {
 public:
  // Any thread.

  void unpark() noexcept {
    if (word_.load(std::memory_order_seq_cst) == parked && end_park()) futex_wake_one(&word_);
  }

  void stop() noexcept {
    word_.store(stopped, std::memory_order_relaxed);  // It publishes nothing but itself.
    futex_wake_one(&word_);
  }

  // The watchdog's side.

  [[nodiscard]] bool is_stopped() const noexcept {
    return word_.load(std::memory_order_relaxed) == stopped;  // See stop().
  }

  /// `end_park` must follow.
  void begin_park() noexcept {
    std::uint32_t expected = ticking;
    word_.compare_exchange_strong(expected, parked, std::memory_order_seq_cst);
  }

  /// False if it had ended already.
  bool end_park() noexcept {
    std::uint32_t expected = parked;
    return word_.compare_exchange_strong(expected, ticking, std::memory_order_seq_cst);
  }

  /// These two may return early.
  void park_until(time_point deadline) const noexcept { futex_wait(word_, parked, deadline); }
  void sleep_until(time_point next_tick) const noexcept { futex_wait(word_, ticking, next_tick); }

 private:
  static constexpr std::uint32_t ticking = 0, parked = 1, stopped = 2;

  typename Atomics::template atomic<std::uint32_t> word_{ticking};
};

}  // namespace weft::detail
