#pragma once

#include <string_view>

#include <weft/coro/interval.hpp>

namespace weft {

struct job_options {
  /// Larger runs first, on a `thread_pool` with a `queue::priority` and on a `work_stealing_pool`.
  /// It holds for all of the job's tasks, after each wait and after `schedule()`.
  int priority = 0;
  /// Shown in the task dump and in the log. It is copied. If it is empty, the job takes the name
  /// of the job that starts it.
  std::string_view name{};
  /// For `schedule_at_fixed_rate`.
  missed_tick on_missed_tick = missed_tick::delay;
  /// For periodic jobs. If true, an exception ends the job and goes to its future. Otherwise it
  /// goes to `on_error`, and the job runs again.
  bool stop_on_error = false;
};

/// The name of the job that the caller is part of, also inside `before_execute` and
/// `after_execute`. Empty if there is none. Valid until that job ends.
[[nodiscard]] std::string_view current_job_name() noexcept;

}  // namespace weft
