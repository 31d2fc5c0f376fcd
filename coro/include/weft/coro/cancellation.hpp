#pragma once

#include <coroutine>
#include <stop_token>
#include <utility>

#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/task.hpp>

namespace weft {

namespace detail {

template <class T>
task<T> run_shielded(task<T> child) {
  const cancel_scope guard(link_kind::shield);
  status_or<T> ended = co_await try_await(child);
  co_return co_await propagate(ended);
}

class stop_forwarder {
 public:
  explicit stop_forwarder(stop_node& target) noexcept : target_(target) {}
  void operator()() const noexcept { target_.request_stop(); }

 private:
  stop_node& target_;
};

template <class T>
task<T> run_with_token(task<T> child, std::stop_token token) {
  cancel_scope guard(stop_trigger::token);
  const std::stop_callback<stop_forwarder> forward(std::move(token), stop_forwarder(guard));
  status_or<T> ended = co_await try_await(child);
  co_return co_await propagate(ended);
}

/// The result of `current_stop_token`: a token that can also be awaited.
class awaitable_token : public std::stop_token {
  struct awaiter : std::suspend_never, native_awaiter {
    explicit awaiter(const std::stop_token& source) noexcept : token(source) {}
    [[nodiscard]] std::stop_token await_resume() const noexcept { return token; }
    const std::stop_token& token;
  };

 public:
  explicit awaitable_token(std::stop_token token) noexcept : std::stop_token(std::move(token)) {}
  awaiter operator co_await() const noexcept { return awaiter(*this); }
};

}  // namespace detail

/// Awaits `awaited` out of reach of the caller's cancellation, for clean-up that must finish.
/// A `with_timeout` inside it still works.
///
/// Resumes on: the caller's executor.
/// Shutdown: even the executor's destructor waits for it.
template <awaitable A>
detail::marked_like<task<await_result_t<A>>, A> shield(A&& awaited) {
  return detail::run_shielded(detail::as_task(std::forward<A>(awaited)));
}

/// Awaits `awaited`, and cancels it when `token` is stopped.
///
/// Resumes on: the caller's executor, never inside `request_stop`.
/// Cancellation: the caller's own reaches it too.
template <awaitable A>
detail::marked_like<task<await_result_t<A>>, A> with_stop_token(A&& awaited,
                                                                std::stop_token token) {
  return detail::wrap(&detail::run_with_token<await_result_t<A>>, std::forward<A>(awaited),
                      std::move(token));
}

/// A `std::stop_token` that is stopped when the calling task is cancelled, for blocking code and
/// other libraries. Use it as it is or `co_await` it; neither suspends. Outside a task or a job it
/// is never stopped.
[[nodiscard]] detail::awaitable_token current_stop_token();

}  // namespace weft
