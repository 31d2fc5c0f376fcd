#include <algorithm>
#include <chrono>
#include <utility>

#include <weft/dump.hpp>
#include <weft/executor.hpp>

#include "core/executor_core.hpp"

namespace weft {

executor::executor(std::unique_ptr<detail::executor_core> core) noexcept : core_(std::move(core)) {}

executor::~executor() { core_->stop_and_join(); }

void executor::admit_timed(timed_job& job) { core_->admit_timed(job); }

time_point executor::due_in(any_duration delay) const noexcept {
  return detail::after(now(), std::max(delay.get(), std::chrono::nanoseconds(0)));
}

void executor::shutdown() noexcept { core_->shutdown(); }

std::vector<job> executor::shutdown_now() { return core_->shutdown_now(); }

bool executor::await_termination(any_duration timeout) { return core_->await_termination(timeout); }

detail::countdown::waiting executor::terminated() { return core_->terminated(); }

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

bool executor::is_shutdown() const noexcept { return core_->is_shutdown(); }

bool executor::is_terminated() const noexcept { return core_->is_terminated(); }

executor_stats executor::stats() const { return core_->stats(); }

std::string_view executor::name() const noexcept { return core_->name(); }

time_point executor::now() const noexcept { return core_->now(); }

}  // namespace weft
