// A shutdown with a deadline, which reports what is left through the task dump.

#include <algorithm>
#include <cstdint>
#include <iterator>

#include <weft/dump.hpp>
#include <weft/executor.hpp>

#include "executor/executor_core.hpp"

namespace weft {
namespace {

/// Those of its strands too.
std::int64_t count_unfinished(detail::executor_core& core) noexcept {
  executor_stats stats;
  core.counters().fill(stats, {});
  std::int64_t count = stats.task_count - stats.completed_task_count;
  core.lifecycle().strands().for_each(
      [&](detail::executor_core& each) { count += count_unfinished(each); });
  return count;
}

}  // namespace

shutdown_report executor::shutdown_within(any_duration timeout) {
  return shutdown_within(timeout, timeout.get() - (timeout.get() / 4));
}

shutdown_report executor::shutdown_within(any_duration timeout, any_duration drain_time) {
  const time_point deadline = due_in(timeout);
  shutdown_report report;
  shutdown();
  report.drained = await_termination(std::min(timeout, drain_time));
  if (!report.drained) report.dropped_count = std::ssize(shutdown_now());
  report.terminated = await_termination(deadline - now());
  if (!report.terminated) {
    report.unfinished_count = count_unfinished(core());
    report.unfinished_tasks = dump_tasks(*this);
  }
  return report;
}

}  // namespace weft
