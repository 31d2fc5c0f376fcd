#include <weft/coro/detail/tracer.hpp>
#include <weft/detail/timed_job.hpp>

#include "jobs/job_host.hpp"
#include "timers/timer_queue.hpp"

namespace weft::detail {

bool timed_job::try_arm(timer_queue& timers) noexcept {
  const job_host& executor = *host();
  timers_ = &timers;
  // Under the wheel's lock, so a shutdown or a canceller that comes later finds the timer there.
  return timers.arm_if(*this, [&] { return !executor.is_shutdown() && try_unclaim(); });
}

void timed_job::expire(stop_batch& /*stops*/) noexcept {
  run = &run_job;
  trace_post(*this);
  host()->post(*this);
}

bool timed_job::withdraw(job_host& /*host*/) noexcept {
  return !was_extracted() && timers_->disarm(*this);
}

void timed_job::run_outside(blocking_runner run_coroutine) {
  timers_ = nullptr;
  job_state::run_outside(run_coroutine);
}

periodic_job::periodic_job(const job_options& options, time_point first, any_duration period,
                           period_kind kind)
    : timed_job(options, first),
      schedule_(period, options.on_missed_tick),
      due_(first),
      kind_(kind),
      stop_on_error_(options.stop_on_error) {}

void periodic_job::start() noexcept {
  if (!was_extracted() && host()->is_shutdown()) {
    drop(outcome::cancelled);
    release();
    return;
  }
  due_ = schedule_.anchor(due_, host()->now());
  job_state::start();
}

void periodic_job::task_ended() noexcept {
  end_run();
  job_host& executor = *host();
  if (outcome_ == outcome::error && !stop_on_error_) {
    if (must_be_seen(error_)) executor.log().report(error_, name());
    error_ = nullptr;
    outcome_ = outcome::value;
  }
  if (outcome_ == outcome::value && !was_extracted()) {
    due_ = kind_ == period_kind::fixed_rate ? schedule_.next(due_, executor.now())
                                            : detail::after(executor.now(), schedule_.period());
    deadline = due_;
    executor.on_rearmed(*this, due_);
    this_thread.scope = nullptr;
    if (try_arm(*timers_)) return;
    outcome_ = outcome::cancelled;
  }
  retire();
}

}  // namespace weft::detail
