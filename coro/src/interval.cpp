#include <stdexcept>

#include <weft/coro/interval.hpp>
#include <weft/coro/sleep.hpp>

namespace weft {

detail::tick_schedule::tick_schedule(any_duration period, missed_tick on_missed_tick)
    : period_(period.get()), on_missed_(on_missed_tick) {
  if (period_.count() <= 0) throw std::invalid_argument("weft: a period must be above zero");
}

time_point detail::tick_schedule::anchor(time_point due, time_point now) const noexcept {
  // Ordinary lateness leaves the schedule alone, or it would drift.
  if (on_missed_ == missed_tick::catch_up || now < after(due, period_)) return due;
  return on_missed_ == missed_tick::delay ? now : now - (now - due) % period_;
}

time_point detail::tick_schedule::next(time_point anchor, time_point now) const noexcept {
  const time_point due = after(anchor, period_);
  if (due >= now || on_missed_ == missed_tick::catch_up) return due;
  if (on_missed_ == missed_tick::delay) return now;
  return after(now, (period_ - (now - due) % period_) % period_);
}

interval::interval(any_duration period, missed_tick on_missed_tick)
    : schedule_(period, on_missed_tick),
      anchor_(now()),
      started_(detail::this_thread.home != nullptr) {}

task<time_point> interval::tick() {
  if (!std::exchange(started_, true)) anchor_ = now();
  const time_point due = schedule_.next(anchor_, now());
  co_await sleep_until(due);
  anchor_ = schedule_.anchor(due, now());
  co_return due;
}

}  // namespace weft
