#pragma once

#include <optional>
#include <utility>

#include <weft/coro/task.hpp>

namespace weft::detail {

[[noreturn]] void throw_not_selectable();

/// A task that can also be an arm of `select`, which awaits `Arm` in its place and never starts it.
/// `Arm` may borrow from the task's parameters.
///
/// Another task may be assigned to it, even through a `task<T>&`. So its own frame is marked, in
/// `result`, which is unused until a task starts, and `task`'s assignment clears the mark.
template <class T, class Arm>
class [[nodiscard("weft: a task does nothing until it is awaited or spawned")]] selectable_task
    : public task<T> {
 public:
  selectable_task() noexcept = default;
  /// Any task fits in a variable of this type, as it does in a `task<T>`. It is no arm then.
  // NOLINTNEXTLINE(google-explicit-constructor)
  selectable_task(task<T>&& other) noexcept { task<T>::operator=(std::move(other)); }
  selectable_task(task<T>&& body, Arm arm) noexcept : task<T>(std::move(body)), arm_(arm) {
    mark();
  }
  selectable_task(selectable_task&&) noexcept = default;
  selectable_task& operator=(selectable_task&& other) noexcept {
    const bool was_marked = other.is_marked();
    arm_ = other.arm_;
    task<T>::operator=(std::move(other));
    if (was_marked) mark();
    return *this;
  }
  ~selectable_task() = default;

  /// Throws `std::logic_error` unless this still holds the task that it was made with.
  [[nodiscard]] auto make_arm() const {
    task_access::require_frame(*this);
    if (!arm_ || !is_marked()) throw_not_selectable();
    return arm_->operator co_await();
  }

 private:
  void mark() noexcept { task_access::peek(*this)->result = task_access::peek(*this); }
  [[nodiscard]] bool is_marked() const noexcept {
    return this->valid() && task_access::peek(*this)->result != nullptr;
  }

  std::optional<Arm> arm_;
};

}  // namespace weft::detail
