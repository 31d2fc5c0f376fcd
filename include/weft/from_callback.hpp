#pragma once

#include <concepts>
#include <exception>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/task.hpp>
#include <weft/coro/yield.hpp>
#include <weft/promise.hpp>

namespace weft {

namespace detail {

template <class F>
concept cancel_function = std::invocable<F&> && (std::is_void_v<std::invoke_result_t<F&>> ||
                                                 std::same_as<std::invoke_result_t<F&>, bool>);

template <class F, class T>
concept start_function =
    std::invocable<F&, promise<T>&> && (std::is_void_v<std::invoke_result_t<F&, promise<T>&>> ||
                                        cancel_function<std::invoke_result_t<F&, promise<T>&>>);

/// Returns the cancel function, or one that does nothing.
template <class T, start_function<T> Start>
auto start_call(Start& start, promise<T>& done) {
  if constexpr (std::is_void_v<decltype(start(done))>) {
    start(done);
    return [] {};
  } else {
    return start(done);
  }
}

/// True if the callback will now never come.
template <cancel_function Cancel>
bool withdraws_callback(Cancel& cancel) noexcept {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<Cancel&>>) {
      cancel();
    } else {
      return cancel();
    }
  } catch (...) {
    drop_failure(status(std::current_exception()));
  }
  return false;
}

template <class T, class Start>
task<T> await_callback(Start start) {
  co_await cancellation_point();
  promise<T> done;
  future<T> pending = done.get_future();
  auto cancel = start_call(start, done);
  const status waited = co_await try_await(pending.ready());
  const bool was_cancelled = !waited.ok() && !pending.is_ready();
  if (was_cancelled && withdraws_callback(cancel)) pending.cancel();

  const cancel_scope uncancellable(link_kind::shield);  // The library may still use our memory.
  status_or<T> ended = co_await try_await(pending);
  if (was_cancelled && future_access::state_of(pending).is_abandoned()) ended = status::cancelled();
  co_return co_await propagate(ended);
}

}  // namespace detail

/// Awaits a call that reports through a callback. At the `co_await`, `start(done)` begins the call,
/// and the callback later completes `done`, a `promise<T>`, on any thread. That promise lives until
/// then, so its address can be a C library's `void*`; it may also be moved. If `start` throws, it
/// must have begun nothing.
///
/// `start` may return a *cancel function*. That is called at most once, by the awaiting task, and
/// only while `done` is not complete. It returns nothing or false if the callback is still to come,
/// and true if it never will be.
///
/// Resumes on: the caller's executor, never inside the callback.
/// Cancellation: calls the cancel function, waits for the callback unless that returned true, and
/// gives the real outcome. So the library may use the caller's buffers until the end. A promise
/// that is then dropped counts as `cancelled_error`. What the cancel function throws goes to
/// `on_error`.
/// Shutdown: as for cancellation, so even the executor's destructor waits for the callback.
template <class T = void, detail::start_function<T> Start>
detail::marked_if_unsafe<task<T>, Start> from_callback(Start&& start) {
  return detail::await_callback<T, std::decay_t<Start>>(std::forward<Start>(start));
}

}  // namespace weft
