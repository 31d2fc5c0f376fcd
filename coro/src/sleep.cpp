#include <weft/coro/sleep.hpp>

namespace weft {

detail::operation<detail::sleep_wait, time_point> sleep_until(any_time_point time) noexcept {
  return detail::operation<detail::sleep_wait, time_point>(time.resolve(now()));
}

namespace detail {

delay_wait::delay_wait(any_duration delay) noexcept
    : sleep_wait(detail::after(now(), delay.get())) {}

bool sleep_wait::try_now() { return has_rivals() && deadline <= now(); }

bool sleep_wait::start() {
  timers_ = &this_thread.home->timers();
  timers_->arm(*this);
  return true;
}

void sleep_wait::abort(stop_batch& /*stops*/) noexcept {
  if (timers_->disarm(*this)) complete_cancelled();
}

void sleep_wait::expire(stop_batch& stops) noexcept { complete(stops); }

timeout_scope::timeout_scope(time_point until)
    : cancel_scope(stop_trigger::timer), timers_(this_thread.home->timers()) {
  deadline = until;
  timers_.arm(*this);
}

timeout_scope::timeout_scope(any_duration limit)
    : timeout_scope(detail::after(now(), limit.get())) {}

timeout_scope::~timeout_scope() { timers_.disarm(*this); }

void timeout_scope::expire(stop_batch& stops) noexcept { request_stop(stops); }

status timeout_scope::explain(status failure) const noexcept {
  if (!failure.is_cancelled() || !stop_requested() || parent()->stop_requested()) return failure;
  const cancelled_error* const cancelled = as_cancellation(failure.error());
  const std::size_t progress = cancelled != nullptr ? cancelled->bytes_transferred() : 0;
  return status::of([progress] { return timeout_error(progress); });
}

}  // namespace detail
}  // namespace weft
