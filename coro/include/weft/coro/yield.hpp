#pragma once

#include <coroutine>
#include <cstdint>
#include <source_location>

#include <weft/coro/detail/awaiter.hpp>

namespace weft {

namespace detail {

/// Sends the running task to the back of its executor's queue.
void yield_task(frame& task, std::source_location where) noexcept;

enum class yield_kind : std::uint8_t {
  always,    ///< Yields, and is a cancellation point.
  when_due,  ///< The same, but yields only when the task's turn is over.
};

template <yield_kind Kind>
struct [[nodiscard("weft: nothing happens until you co_await it")]] yield_point : native_awaiter {
  yield_point operator co_await() const noexcept { return {}; }

  [[nodiscard]] bool await_ready() const noexcept {
    return stop_requested() || (Kind == yield_kind::when_due && !should_yield());
  }

  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> task,
                     std::source_location where = std::source_location::current()) const noexcept {
    yield_task(frame_of(task), where);
  }

  void await_resume() const { throw_if_stop_requested(); }
};

}  // namespace detail

/// Lets other ready work on this executor run first. Await it now and then in a long computation
/// that neither forks nor waits.
///
/// Resumes on: the same executor.
/// Cancellation: throws `cancelled_error`.
inline detail::yield_point<detail::yield_kind::always> yield() noexcept { return {}; }

}  // namespace weft
