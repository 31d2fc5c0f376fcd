#include <stdexcept>
#include <utility>

#include <weft/coro/detail/race.hpp>
#include <weft/coro/detail/shuffle.hpp>
#include <weft/coro/detail/tracer.hpp>
#include <weft/coro/when_any.hpp>

namespace weft::detail {

race::race(std::span<race_arm*> arms) noexcept
    : group_join(role::fork, current_task_context()), arms_(arms) {}

bool race::join_children(frame& caller, std::source_location where) noexcept {
  node_.attach(*this_thread.node);
  // The first to start would otherwise always win against others that are ready too.
  shuffle(arms_);
  for (race_arm* const arm : arms_) {
    arm->race_ = this;
    frame& task = *arm->task_;
    task.parent = arm;
    task.node = &node_;
    if (arm == arms_.front() && arms_.size() > 1 && !began_stopped_) {
      this_thread.deferred = &task;  // It needs no queue, as we are about to suspend.
      this_thread.starting_arm = true;
      continue;
    }
    // From the queue, arms take turns. As forks, a long computation would hold up the next arm.
    task.run = &race_arm::start;
    task.home = this_thread.home;
    trace_post(task);
    task.home->post_woken(task);
  }
  return suspend(caller, static_cast<std::int32_t>(arms_.size()), where);
}

void race_arm::start(work& item) noexcept {
  auto& task = static_cast<frame&>(item);
  auto& arm = static_cast<race_arm&>(*task.parent);
  const bool is_too_late = arm.race_->began_stopped_ || (arm.skippable_ && arm.race_->has_error());
  if (is_too_late && !arm.must_start_) {
    this_thread.enter(*task.node);
    end_task(task, status::cancelled());
    this_thread.node = this_thread.scope = nullptr;
    if (frame* const caller = arm.child_ended()) drive(*caller);
    return;
  }
  this_thread.starting_arm = true;
  drive(task);
}

bool race::has_error() noexcept {
  if (!node_.stop_requested()) return false;
  const lock_guard lock(node_.lock());
  return holds_error();
}

void race::arm_ended(race_arm& arm) noexcept {
  race_arm* nobody = nullptr;
  if (arm.succeeded() && winner_.compare_exchange_strong(nobody, &arm, std::memory_order_relaxed)) {
    node_.request_stop();
  }
}

status race::settle() noexcept {
  node_.detach();
  status failure = take_status();
  if (winner() == nullptr) return failure;
  drop_failure(std::move(failure));
  return {};
}

void throw_empty_race() {
  throw std::invalid_argument("weft: when_any was given an empty range, so it would never end");
}

}  // namespace weft::detail
