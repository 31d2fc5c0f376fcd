#pragma once

#include <cstdint>

#include <weft/coro/detail/countdown.hpp>

namespace weft {

/// A count that goes down once, and that tasks on any executors wait to reach zero. Any thread may
/// count down, and a woken task may destroy it.
class latch {
 public:
  /// Throws `std::invalid_argument` if `count` is negative.
  explicit latch(std::int64_t count);

  /// Throws `std::invalid_argument` if `amount` is negative or more than is left.
  void count_down(std::int64_t amount = 1);
  /// Whether the count is zero.
  [[nodiscard]] bool try_wait() const noexcept { return left_.is_zero(); }

  /// Waits until the count is zero.
  ///
  /// Resumes on: the caller's executor, never inside `count_down`.
  /// Cancellation: throws `cancelled_error`.
  detail::countdown::waiting wait() noexcept { return left_.wait(); }

 private:
  detail::countdown left_;
};

}  // namespace weft
