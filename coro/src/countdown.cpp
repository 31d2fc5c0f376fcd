#include <stdexcept>

#include <weft/coro/detail/checks.hpp>
#include <weft/coro/detail/countdown.hpp>
#include <weft/coro/latch.hpp>

namespace weft {

bool detail::countdown::subtract(std::int64_t amount) noexcept {
  wake_list woken;
  const lock_guard lock(queue_);
  if (amount > count_) return false;
  count_ -= amount;
  if (count_ == 0) queue_.wake_all(woken);
  return true;
}

void detail::countdown::reset(std::int64_t count) noexcept {
  const lock_guard lock(queue_);
  count_ = count;
}

bool detail::countdown::is_zero() const noexcept {
  const lock_guard lock(queue_);
  return count_ == 0;
}

latch::latch(std::int64_t count) : left_("latch", detail::not_negative(count, "latch count")) {}

void latch::count_down(std::int64_t amount) {
  if (!left_.subtract(detail::not_negative(amount, "the amount to count down"))) {
    throw std::invalid_argument("weft: count_down would take the latch below zero");
  }
}

}  // namespace weft
