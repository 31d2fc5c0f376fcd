#pragma once

#include <chrono>
#include <compare>
#include <concepts>
#include <ratio>
#include <type_traits>

namespace weft {

/// A moment on the steady clock, or on a `test_executor`'s virtual one.
using time_point = std::chrono::steady_clock::time_point;

/// The time of the calling task's executor; elsewhere, `std::chrono::steady_clock::now()`.
time_point now() noexcept;

namespace detail {

/// A `count` of nanoseconds as the nearest duration that is not shorter.
std::chrono::nanoseconds round_up_and_clamp(long double count);

/// `from + delay`, stopping at the ends of time.
time_point after(time_point from, std::chrono::nanoseconds delay) noexcept;

}  // namespace detail

/// Any `std::chrono::duration`, as a parameter. It is rounded up to nanoseconds, and one that does
/// not fit (`hours::max()`) means "for ever". NaN throws `std::invalid_argument`.
class any_duration {
 public:
  constexpr any_duration() noexcept = default;

  template <class Rep, class Period>
  // NOLINTNEXTLINE(google-explicit-constructor): converting is its job.
  constexpr any_duration(std::chrono::duration<Rep, Period> value) {
    using ratio = std::ratio_divide<Period, std::nano>;
    if constexpr (std::is_integral_v<Rep> && ratio::den == 1) {
      std::chrono::nanoseconds::rep count = 0;
      if (!__builtin_mul_overflow(value.count(), ratio::num, &count)) {
        value_ = std::chrono::nanoseconds(count);
        return;
      }
    }
    value_ = detail::round_up_and_clamp(static_cast<long double>(value.count()) * ratio::num /
                                        ratio::den);
  }

  [[nodiscard]] constexpr std::chrono::nanoseconds get() const noexcept { return value_; }

  friend constexpr auto operator<=>(const any_duration&, const any_duration&) noexcept = default;

 private:
  std::chrono::nanoseconds value_{};
};

/// Any `std::chrono::time_point`, as a parameter. One of another clock is turned into a delay here
/// and now, so later changes of that clock do not move it.
class any_time_point {
 public:
  template <class Clock, class Duration>
  // NOLINTNEXTLINE(google-explicit-constructor): converting is its job.
  any_time_point(std::chrono::time_point<Clock, Duration> value)
      : relative_(!std::same_as<Clock, std::chrono::steady_clock>) {
    if constexpr (std::same_as<Clock, std::chrono::steady_clock>) {
      offset_ = value.time_since_epoch();
    } else {
      using exact = std::chrono::duration<long double, std::nano>;
      offset_ = exact(value.time_since_epoch()) - exact(Clock::now().time_since_epoch());
    }
  }

  /// The moment on a clock that now shows `now`.
  [[nodiscard]] time_point resolve(time_point now) const noexcept {
    return detail::after(relative_ ? now : time_point(), offset_.get());
  }

 private:
  any_duration offset_;
  bool relative_;
};

}  // namespace weft
