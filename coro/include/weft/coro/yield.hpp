#pragma once

#include <coroutine>
#include <source_location>

#include <weft/coro/detail/awaiter.hpp>
#include <weft/coro/detail/try_await.hpp>

namespace weft {

namespace detail {

/// Sends the running task to the back of its executor's queue.
void yield_task(frame& task, std::source_location where) noexcept;

struct [[nodiscard("weft: nothing happens until you co_await it")]] yield_point : native_awaiter {
  yield_point operator co_await() const noexcept { return {}; }

  // NOLINTBEGIN(readability-convert-member-functions-to-static): the language calls them.
  [[nodiscard]] bool await_ready() const noexcept { return stop_requested(); }

  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> task,
                     std::source_location where = std::source_location::current()) const noexcept {
    yield_task(frame_of(task), where);
  }

  void await_resume() const { settle().throw_if_failed(); }
  // NOLINTEND(readability-convert-member-functions-to-static)

  static status settle() noexcept { return stop_status(); }
  static void take() noexcept {}
};

/// Stands in for a wait in a call of weft's that may have nothing to wait for. It ends a cancelled
/// task, and yields one whose turn is over.
struct [[nodiscard]] cancellation_point : native_awaiter {
  cancellation_point operator co_await() const noexcept { return {}; }

  // NOLINTBEGIN(readability-convert-member-functions-to-static): the language calls them.
  [[nodiscard]] bool await_ready() const noexcept { return !stop_requested() && !should_yield(); }

  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> task,
                     std::source_location where = std::source_location::current()) const noexcept {
    if (stop_requested()) {
      end_task(frame_of(task), status::cancelled());
    } else {
      yield_task(frame_of(task), where);
    }
  }

  void await_resume() const noexcept {}
  // NOLINTEND(readability-convert-member-functions-to-static)
};

}  // namespace detail

/// Lets other ready work on this executor run first. Await it now and then in a long computation
/// that neither forks nor waits.
///
/// Resumes on: the same executor.
/// Cancellation: throws `cancelled_error`.
inline detail::yield_point yield() noexcept { return {}; }

}  // namespace weft
