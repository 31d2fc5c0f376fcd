#include <stdexcept>
#include <utility>

#include <weft/coro/interval.hpp>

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

detail::selectable_task<time_point, interval::ticking> interval::tick() {
  return {detail::as_task(ticking(this)), ticking(this)};
}

bool interval::tick_wait::try_now() {
  set_deadline(owner_.next_due(has_rivals()));
  return sleep_wait::try_now();
}

time_point interval::next_due(bool in_race) noexcept {
  if (!std::exchange(started_, true)) anchor_ = now();
  if (!std::exchange(has_due_, true) || !in_race) due_ = schedule_.next(anchor_, now());
  return due_;
}

time_point interval::use_tick() noexcept {
  has_due_ = false;
  anchor_ = schedule_.anchor(due_, now());
  return due_;
}

}  // namespace weft
