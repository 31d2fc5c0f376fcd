#pragma once

#include <optional>
#include <utility>

#include <weft/coro/task.hpp>

namespace weft::detail {

[[noreturn]] void throw_not_selectable();

/// A task that can also be an arm of `select`, which awaits `Arm` in its place and never starts it.
/// `Arm` may borrow from the task's parameters.
template <class T, class Arm>
class [[nodiscard("weft: a task does nothing until it is awaited or spawned")]] selectable_task
    : public task<T> {
 public:
  selectable_task() noexcept = default;
  /// Any task fits in a variable of this type, as it does in a `task<T>`. It is no arm then.
  // NOLINTNEXTLINE(google-explicit-constructor)
  selectable_task(task<T>&& other) noexcept : task<T>(std::move(other)) {}
  selectable_task(task<T>&& body, Arm arm) noexcept
      : task<T>(std::move(body)), arm_(arm), described_(task_access::peek(*this)) {}

  /// Throws `std::logic_error` unless this still holds the task that it was made with.
  [[nodiscard]] auto make_arm() const {
    if (task_access::checked_frame(*this) != described_ || !arm_) throw_not_selectable();
    return arm_->operator co_await();
  }

 private:
  std::optional<Arm> arm_;
  const frame* described_ = nullptr;
};

}  // namespace weft::detail
