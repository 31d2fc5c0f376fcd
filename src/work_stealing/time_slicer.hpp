#pragma once

#include <algorithm>
#include <chrono>

#include <weft/coro/detail/thread_state.hpp>
#include <weft/coro/duration.hpp>

namespace weft::detail {

/// Cuts a worker's time into slices without a timer. The worker reads the clock whenever its
/// cooperative budget runs out, and gets as much as has lately lasted some microseconds.
class time_slicer {
 public:
  /// After a sleep, when nothing is known about the work to come.
  void reset() noexcept { *this = time_slicer(); }

  /// True if a slice has ended, and the next has begun.
  bool refill(time_point now) noexcept {
    const bool fresh = last_reading_ == time_point();
    const auto lasted = now - last_reading_;
    last_reading_ = now;
    if (lasted > 4 * target) {
      budget_ = 1;
    } else {
      budget_ = std::clamp(lasted < target ? budget_ * 2 : budget_ / 2, 1, full_budget);
    }
    if (now < slice_end_) return false;
    slice_end_ = now + slice;
    return !fresh;
  }

  [[nodiscard]] int budget() const noexcept { return budget_; }
  /// Whether the budget does not even cover one wait.
  [[nodiscard]] bool is_slow() const noexcept { return budget_ < cost_of_wait; }

 private:
  /// New and woken tasks wait about this long for a busy worker.
  static constexpr std::chrono::microseconds slice{100};
  static constexpr std::chrono::microseconds target{15};

  time_point last_reading_;
  time_point slice_end_;
  int budget_ = 1;
};

}  // namespace weft::detail
