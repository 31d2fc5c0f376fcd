#include <memory>
#include <utility>

#include <weft/coro/detail/join.hpp>
#include <weft/coro/errors.hpp>
#include <weft/coro/scope.hpp>

namespace weft::detail {

bool is_cancellation(const std::exception_ptr& error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const cancelled_error&) {
    return true;
  } catch (...) {
    return false;
  }
}

void join::fail(std::exception_ptr error) noexcept {
  switch (role_) {
    case role::call:
      std::construct_at(&static_cast<task_join*>(this)->error_, std::move(error));
      failed_ = true;
      return;
    case role::fork:
    case role::scope:
      static_cast<group_join*>(this)->fail_group(std::move(error));
      return;
    case role::owner:
      static_cast<task_owner*>(this)->task_failed(std::move(error));
      return;
  }
}

frame* join::child_ended() noexcept {
  if (role_ == role::owner) {
    static_cast<task_owner*>(this)->task_ended();
    return nullptr;
  }
  if (!counter_.arrive()) return nullptr;
  frame* const awaiter = static_cast<task_join*>(this)->awaiter_;
  if (awaiter->home == this_thread.home) return awaiter;
  awaiter->post_home();
  return nullptr;
}

frame* join::suspended_awaiter() noexcept {
  if (role_ == role::owner) {
    join* const original = static_cast<task_owner*>(this)->replaced_join();
    return original != nullptr ? original->suspended_awaiter() : nullptr;
  }
  // A scope counts up before its body suspends, so its counter does not tell.
  if (role_ == role::scope) return static_cast<scope_join*>(this)->suspended_body();
  return counter_.is_suspended() ? static_cast<task_join*>(this)->awaiter_ : nullptr;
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

std::exception_ptr task_join::take_error() noexcept {
  if (!std::exchange(failed_, false)) return nullptr;
  std::exception_ptr error = std::move(error_);
  std::destroy_at(&error_);
  return error;
}

void task_join::rethrow() { std::rethrow_exception(take_error()); }

void group_join::fail_group(std::exception_ptr error) noexcept {
  const bool cancelled = is_cancellation(error);
  bool kept = true;
  node_.link();
  {
    const lock_guard lock(node_.lock());
    if (!std::exchange(failed_, true)) {
      std::construct_at(&error_, std::move(error));
    } else if (!cancelled && is_cancellation(error_)) {
      std::swap(error_, error);  // A real error says more than the cancellation before it.
    } else {
      kept = false;
    }
  }
  node_.request_stop();
  // NOLINTNEXTLINE(bugprone-use-after-move): it was moved only if it was kept.
  if (!kept && !cancelled) this_thread.home->report(std::move(error));
}

}  // namespace weft::detail
