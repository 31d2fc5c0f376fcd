#pragma once

#include <chrono>
#include <cstdint>

#include <weft/coro/detail/selectable_task.hpp>
#include <weft/coro/duration.hpp>
#include <weft/coro/sleep.hpp>
#include <weft/coro/task.hpp>

namespace weft {

/// What a fixed-rate job or an `interval` does once it has fallen behind.
enum class missed_tick : std::uint8_t {
  delay,     ///< Run once at once, and restart the schedule there.
  skip,      ///< Drop the missed runs, and keep the schedule.
  catch_up,  ///< Make up every missed run back to back, as the JDK does.
};

namespace detail {

/// The due times of a fixed rate.
class tick_schedule {
 public:
  /// Throws `std::invalid_argument` unless `period` is above zero.
  tick_schedule(any_duration period, missed_tick on_missed_tick);

  [[nodiscard]] std::chrono::nanoseconds period() const noexcept { return period_; }
  /// Where the schedule stands once the tick that was `due` has begun at `now`.
  [[nodiscard]] time_point anchor(time_point due, time_point now) const noexcept;
  /// The tick after `anchor`, for a run that ended at `now`.
  [[nodiscard]] time_point next(time_point anchor, time_point now) const noexcept;

 private:
  std::chrono::nanoseconds period_;
  missed_tick on_missed_;
};

}  // namespace detail

/// A fixed rate without drift for a coroutine's own loop. One task at a time may use it.
class interval {
  class tick_wait final : public detail::sleep_wait {
   public:
    explicit tick_wait(interval* owner) noexcept : sleep_wait(time_point()), owner_(*owner) {}

    time_point await_resume() {
      settle().throw_if_failed();
      return take();
    }
    time_point take() noexcept { return owner_.use_tick(); }

   private:
    bool try_now() override;

    interval& owner_;
  };

  using ticking = detail::operation<tick_wait, interval*>;

 public:
  /// The first tick is one `period` from now; for an interval made outside any task, from the
  /// first `tick()`. Throws `std::invalid_argument` unless `period` is above zero.
  explicit interval(any_duration period, missed_tick on_missed_tick = missed_tick::delay);

  /// Waits for the next tick, and returns the time at which it was due. The result is a
  /// `task<time_point>`, and also an arm for `select`.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: throws `cancelled_error`, and the tick is not used up.
  detail::selectable_task<time_point, ticking> tick();

 private:
  time_point next_due(bool in_race) noexcept;
  time_point use_tick() noexcept;

  detail::tick_schedule schedule_;
  time_point anchor_;
  /// A loop of races keeps to it. Worked out anew, a tick that came due between two of them would
  /// count as missed.
  time_point due_;
  bool has_due_ = false;
  bool started_;
};

}  // namespace weft
