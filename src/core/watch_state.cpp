#include "core/watch_state.hpp"

namespace weft::detail {

void watch_state::stop() noexcept {
  word_.store(stopped, std::memory_order_relaxed);  // It publishes nothing but itself.
  futex_wake_one(&word_);
}

bool watch_state::is_stopped() const noexcept {
  return word_.load(std::memory_order_relaxed) == stopped;  // See stop().
}

void watch_state::begin_doze() noexcept { change(ticking, dozing); }

bool watch_state::end_doze() noexcept { return change(dozing, ticking); }

void watch_state::doze_until(time_point deadline) const noexcept {
  futex_wait(word_, dozing, deadline);
}

void watch_state::sleep_until(time_point next_tick) const noexcept {
  futex_wait(word_, ticking, next_tick);
}

bool watch_state::change(std::uint32_t from, std::uint32_t to) noexcept {
  return word_.compare_exchange_strong(from, to, std::memory_order_seq_cst);  // Pairs with rouse().
}

}  // namespace weft::detail
