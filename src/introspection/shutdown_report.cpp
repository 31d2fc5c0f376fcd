// A shutdown with a deadline, which reports what is left through the task dump.

#include <algorithm>
#include <iterator>

#include <weft/dump.hpp>
#include <weft/executor.hpp>

namespace weft {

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
    const executor_stats left = stats();
    report.unfinished_count = left.task_count - left.completed_task_count;
    report.unfinished_tasks = dump_tasks(*this);
  }
  return report;
}

}  // namespace weft
