#pragma once

#include <atomic>
#include <cstdint>

#include <weft/coro/detail/futex.hpp>

namespace weft::detail {

/// What a watchdog sleeps on. While it *ticks*, it finds changes by itself. While it *dozes*, it
/// must be told.
///
/// Whoever makes a change stores it and then calls `rouse`. The watchdog calls `begin_doze` and
/// then looks again. All four steps are seq_cst, so one side sees the other.
class watch_state {
 public:
  // Any thread.

  void rouse() noexcept {
    if (word_.load(std::memory_order_seq_cst) == dozing && end_doze()) futex_wake_one(&word_);
  }
  void stop() noexcept;

  // The watchdog's side.

  [[nodiscard]] bool is_stopped() const noexcept;
  /// `end_doze` must follow.
  void begin_doze() noexcept;
  /// False if it had ended already.
  bool end_doze() noexcept;
  /// These two may return early.
  void doze_until(time_point deadline) const noexcept;
  void sleep_until(time_point next_tick) const noexcept;

 private:
  static constexpr std::uint32_t ticking = 0, dozing = 1, stopped = 2;

  bool change(std::uint32_t from, std::uint32_t to) noexcept;

  futex_word word_{ticking};
};

}  // namespace weft::detail
