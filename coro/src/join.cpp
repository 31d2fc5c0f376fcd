#include <cstddef>
#include <memory>
#include <typeinfo>
#include <utility>

#include <weft/coro/detail/join.hpp>
#include <weft/coro/detail/race.hpp>
#include <weft/coro/scope.hpp>

namespace weft::detail {
namespace {

/// A real error says more than a cancellation, and one with progress more than one without.
int weight_of(const std::exception_ptr& error) noexcept {
  if (!must_be_seen(error)) return 0;
  return is_cancellation(error) ? 1 : 2;
}

bool is_plain_cancellation(const std::exception_ptr& error) noexcept {
  const cancelled_error* const cancelled = as_cancellation(error);
  return cancelled != nullptr && typeid(*cancelled) == typeid(cancelled_error) &&
         cancelled->bytes_transferred() == 0;
}

}  // namespace

void join::fail(status failure) noexcept {
  switch (role_) {
    case role::call:
      std::construct_at(&static_cast<task_join*>(this)->error_, failure.take_error());
      failed_ = true;
      return;
    case role::fork:
    case role::scope:
      static_cast<group_join*>(this)->fail_group(std::move(failure));
      return;
    case role::arm:
      failed_ = true;
      static_cast<race_arm*>(this)->race_->fail_group(std::move(failure));
      return;
    case role::owner:
      static_cast<task_owner*>(this)->task_failed(std::move(failure));
      return;
  }
}

frame* join::child_ended() noexcept {
  if (role_ == role::owner) {
    static_cast<task_owner*>(this)->task_ended();
    return nullptr;
  }
  if (role_ == role::arm) {
    auto& arm = static_cast<race_arm&>(*this);
    arm.race_->arm_ended(arm);
    return arm.race_->child_ended();
  }
  if (!counter_.arrive()) return nullptr;
  frame* const awaiter = static_cast<task_join*>(this)->awaiter_;
  if (awaiter->home == this_thread.home) return awaiter;
  awaiter->post_home();
  return nullptr;
}

join& join::counting_join() noexcept {
  if (role_ == role::arm) return *static_cast<race_arm*>(this)->race_;
  if (role_ != role::owner) return *this;
  join* const original = static_cast<task_owner*>(this)->replaced_join();
  return original != nullptr ? original->counting_join() : *this;
}

frame* join::suspended_awaiter() noexcept {
  join& counting = counting_join();
  if (counting.role_ == role::owner) return nullptr;
  // A scope counts up before its body suspends, so its counter does not tell.
  if (counting.role_ == role::scope) return static_cast<scope_join&>(counting).suspended_body();
  return counting.counter_.is_suspended() ? static_cast<task_join&>(counting).awaiter_ : nullptr;
}

std::int32_t join::unfinished_children() noexcept {
  if (role_ == role::owner) return 1;
  if (role_ != role::scope) return counter_.count();
  // In this order: the body shows itself before it gives up its count.
  const std::int32_t count = counter_.count();
  return suspended_awaiter() != nullptr ? count : count - 1;
}

group_join& group_join::owner_of(stop_node& node) noexcept {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof"  // It has no virtual base, so this works.
  return *reinterpret_cast<group_join*>(reinterpret_cast<char*>(&node) -
                                        offsetof(group_join, node_));
#pragma GCC diagnostic pop
}

bool task_join::suspend(frame& awaiter, std::int32_t children,
                        std::source_location where) noexcept {
  awaiter.save(where);
  return suspend_saved(awaiter, children);
}

bool task_join::suspend_saved(frame& awaiter, std::int32_t children) noexcept {
  awaiter_ = &awaiter;
  const bool waits = counter_.suspend(children);
  if (!waits) this_thread.enter(*awaiter.node);
  this_thread.suspended = waits;
  return waits;
}

status task_join::take_failure() noexcept {
  failed_ = false;
  status failure(std::move(error_));
  std::destroy_at(&error_);
  return failure;
}

void task_join::rethrow() { take_failure().raise(); }

void group_join::fail_group(status failure) noexcept {
  std::exception_ptr error = failure.take_error();
  // Null says the same. A sibling that displaced the object would share it with our caller's catch,
  // and ThreadSanitizer, blind to libstdc++'s count of owners, would report the free as a race.
  if (is_plain_cancellation(error)) error = nullptr;
  const int weight = weight_of(error);
  node_.link();
  {
    const brief_lock_guard lock(node_.lock());
    if (!std::exchange(failed_, true)) {
      std::construct_at(&error_, std::exchange(error, nullptr));
    } else if (weight > weight_of(error_)) {
      std::swap(error_, error);
    }
  }
  node_.request_stop();
  drop_failure(status(std::move(error)));
}

bool group_join::holds_error() const noexcept {
  return failed_ && error_ && !is_cancellation(error_);
}

}  // namespace weft::detail
