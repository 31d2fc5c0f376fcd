#pragma once

// How weft's own coroutines pass a failure on without a throw:
//
//   status_or<int> ended = co_await try_await(child);  // Does not throw the child's failure.
//   const int value = co_await propagate(ended);       // Ends this task if there is one.
//
// weft's awaiters take part by splitting `await_resume` into `settle()`, which returns a `status`,
// and `take()`, which returns the value if that was ok.

#include <concepts>
#include <coroutine>
#include <source_location>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/awaiter.hpp>
#include <weft/coro/detail/status.hpp>

namespace weft::detail {

template <class A>
concept awaits_to_status = requires(A& awaited) {
  { awaited.operator co_await() } -> std::derived_from<native_awaiter>;
  awaited.operator co_await().settle();
};

template <class A>
class try_awaiter : public native_awaiter {
  using value_type = decltype(std::declval<awaiter_of<A&>&>().take());

 public:
  explicit try_awaiter(A& awaited) : inner_(awaited.operator co_await()) {}

  bool await_ready() { return inner_.await_ready(); }

  template <class Promise>
  auto await_suspend(std::coroutine_handle<Promise> task,
                     std::source_location where = std::source_location::current()) {
    return inner_.await_suspend(task, where);
  }

  std::conditional_t<std::is_void_v<value_type>, status, status_or<value_type>> await_resume() {
    if (status ended = inner_.settle(); !ended.ok()) return ended;
    if constexpr (std::is_void_v<value_type>) {
      inner_.take();
      return {};
    } else {
      return status_or<value_type>(std::in_place, inner_.take());
    }
  }

 private:
  awaiter_of<A&> inner_;
};

template <class A>
class [[nodiscard]] tried {
 public:
  explicit tried(A& awaited) noexcept : awaited_(&awaited) {}
  try_awaiter<A> operator co_await() const { return try_awaiter<A>(*awaited_); }

 private:
  A* awaited_;
};

/// Awaits to a `status_or`, or a `status` for void. A temporary must be awaited in the same
/// statement.
template <awaits_to_status A>
tried<std::remove_reference_t<A>> try_await(A&& awaited) noexcept {
  return tried<std::remove_reference_t<A>>(awaited);
}

/// Ends the running task as an exception would: fails its join, and destroys its locals.
void end_task(frame& task, status failure) noexcept;

template <class Status>
class [[nodiscard]] propagation : public native_awaiter {
 public:
  explicit propagation(Status& ended) noexcept : ended_(&ended) {}
  propagation operator co_await() const noexcept { return *this; }

  [[nodiscard]] bool await_ready() const noexcept { return ended_->ok(); }

  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> task) const noexcept {
    if constexpr (std::same_as<Status, status>) {
      end_task(frame_of(task), std::move(*ended_));
    } else {
      end_task(frame_of(task), ended_->take_status());
    }
  }

  decltype(auto) await_resume() const {
    if constexpr (!std::same_as<Status, status>) return ended_->take();
  }

 private:
  Status* ended_;
};

/// Awaits to the value, if any, of a `status` or a `status_or`, or ends the task with its failure.
/// No `catch` in that task sees it.
template <class Status>
propagation<std::remove_reference_t<Status>> propagate(Status&& ended) noexcept {
  return propagation<std::remove_reference_t<Status>>(ended);
}

}  // namespace weft::detail
