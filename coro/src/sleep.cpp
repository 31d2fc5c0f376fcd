#include <weft/coro/sleep.hpp>

namespace weft {

detail::operation<detail::sleep_wait, time_point> sleep_until(any_time_point time) noexcept {
  return detail::operation<detail::sleep_wait, time_point>(time.resolve(now()));
}

namespace detail {

sleep_wait::sleep_wait(any_duration delay) noexcept
    : sleep_wait(detail::after(now(), delay.get())) {}

sleep_wait::sleep_wait(time_point until) noexcept { deadline = until; }

bool sleep_wait::start() {
  timers_ = &this_thread.home->timers();
  timers_->arm(*this);
  return true;
}

void sleep_wait::abort(stop_batch& /*stops*/) noexcept {
  if (timers_->disarm(*this)) complete_cancelled();
}

void sleep_wait::expire(stop_batch& /*stops*/) noexcept { complete(); }

timeout_scope::timeout_scope(any_duration limit) : timers_(this_thread.home->timers()) {
  deadline = detail::after(now(), limit.get());
  timers_.arm(*this);
}

timeout_scope::~timeout_scope() { timers_.disarm(*this); }

void timeout_scope::expire(stop_batch& stops) noexcept { request_stop(stops); }

void timeout_scope::throw_if_timed_out(const cancelled_error& cancelled) {
  if (stop_requested() && !parent()->stop_requested()) {
    throw timeout_error(cancelled.bytes_transferred());
  }
}

}  // namespace detail
}  // namespace weft
