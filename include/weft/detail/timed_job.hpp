#pragma once

#include <cstdint>

#include <weft/coro/interval.hpp>
#include <weft/detail/job_state.hpp>

namespace weft::detail {

class timer_queue;

/// A job that waits in a timer wheel. It counts as begun from the moment it is scheduled, so when
/// it is due it is resumed and not admitted.
class timed_job : public job_state, public timer {
 public:
  /// Puts a new or a claimed job on `timers`, with the run reference. False, with no change,
  /// if it was cancelled or its executor has shut down.
  bool try_arm(timer_queue& timers) noexcept;

  void run_outside(blocking_runner run_coroutine) final;
  [[nodiscard]] virtual bool repeats() const noexcept { return false; }
  [[nodiscard]] bool starts_job() const noexcept final { return true; }

 protected:
  timed_job(const job_options& options, time_point due) : job_state(options) { deadline = due; }

  [[nodiscard]] bool was_extracted() const noexcept { return timers_ == nullptr; }

  timer_queue* timers_ = nullptr;  // The same for life, so that `withdraw` knows which to lock.

 private:
  void expire(stop_batch& stops) noexcept final;
  bool withdraw(job_host& host) noexcept final;
};

/// Arms itself again at the end of each run, so runs never overlap.
class periodic_job : public timed_job {
 public:
  enum class period_kind : std::uint8_t { fixed_rate, fixed_delay };

  void start() noexcept final;
  [[nodiscard]] bool repeats() const noexcept final { return true; }

 protected:
  periodic_job(const job_options& options, time_point first, any_duration period, period_kind kind);

 private:
  void task_ended() noexcept final;

  tick_schedule schedule_;
  time_point due_;  // Not `deadline`, which the wheel raises when it lies in the past.
  period_kind kind_;
  bool stop_on_error_;
};

}  // namespace weft::detail
