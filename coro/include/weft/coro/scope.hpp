#pragma once

#include <atomic>
#include <concepts>
#include <coroutine>
#include <exception>
#include <functional>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/owned_call.hpp>
#include <weft/coro/result.hpp>
#include <weft/coro/task.hpp>
#include <weft/coro/yield.hpp>

namespace weft {

class scope;

namespace detail {

/// The join and the cancel scope of one `with_scope`. The body holds one count until it suspends.
class scope_join : public group_join {
 public:
  scope_join() noexcept;
  ~scope_join();

  void start(task<> child);
  void cancel() noexcept;
  /// Waits for the children.
  join_awaiter<scope_join> operator co_await() noexcept { return join_awaiter<scope_join>(*this); }
  /// The first failure, unless it only comes from `cancel` and there is a result to return.
  status settle(bool has_result) noexcept;

  /// The task that waits for the children, once the body has ended. For the task dump.
  [[nodiscard]] frame* suspended_body() const noexcept;

 private:
  friend join_awaiter<scope_join>;

  bool join_children(frame& body, std::source_location where) noexcept;

  scheduler& home_;
  std::atomic<frame*> suspended_body_{nullptr};
  std::atomic<bool> cancelled_{false};
};

template <class Call>
task<> run_owned(Call call) {
  if constexpr (is_task<std::invoke_result_t<Call&>>) {
    auto child = call();
    auto ended = co_await try_await(child);
    static_cast<void>(co_await propagate(ended));
  } else {
    require_nothing_to_await<std::invoke_result_t<Call&>>();
    static_cast<void>(call());
  }
}

template <class Body>
using scope_result = await_result_t<std::invoke_result_t<std::decay_t<Body>&, scope&>>;

template <class Body>
task<scope_result<Body>> run_scope(Body body);

}  // namespace detail

/// Starts children that all end before their `with_scope` does. A child is freed as it ends, so a
/// scope can live for ever. Its members may be called from any thread while the body or a child
/// runs.
class scope {
 public:
  /// Starts `child` on the executor that the scope was opened on, and drops its result.
  ///
  /// It may borrow only what outlives `with_scope`: the body's locals die before the children do.
  /// In a cancelled scope it still starts, and throws at its first wait or fork. It gets the
  /// caller's task-local values, or the scope's if the caller is in no job.
  template <awaitable A>
  void spawn(A&& child) {
    static_assert(!std::is_lvalue_reference_v<A> || detail::is_task<A>,
                  "weft: the scope must own what it runs. Pass it with std::move.");
    if constexpr (std::is_void_v<await_result_t<A>>) {
      join_.start(detail::as_task(std::forward<A>(child)));
    } else {
      join_.start(detail::discard_result(detail::as_task(std::forward<A>(child))));
    }
  }

  /// The same for `fn(args...)`. The scope keeps copies of both until the task that `fn` returns
  /// has ended, so a coroutine lambda may capture. `fn` may take a `std::stop_token` first.
  template <class F, class... Args>
    requires detail::job_callable<F, std::decay_t<Args>...>
  void spawn(F&& fn, Args&&... args) {
    join_.start(detail::run_owned(
        detail::owned_call(std::in_place, std::forward<F>(fn), std::forward<Args>(args)...)));
  }

  /// Cancels the children and the body. `with_scope` then ends normally, unless the body was to
  /// give a value and has not: then it throws `cancelled_error`.
  void cancel() noexcept { join_.cancel(); }

 private:
  template <class Body>
  friend task<detail::scope_result<Body>> detail::run_scope(Body body);

  scope() noexcept {}  // NOLINT(modernize-use-equals-default): keeps it from being an aggregate.

  detail::scope_join join_;
};

template <class Body>
task<detail::scope_result<Body>> detail::run_scope(Body body) {
  using value_type = scope_result<Body>;
  co_await cancellation_point();
  std::optional<stored_value<value_type>> value;
  scope children;
  try {
    task<value_type> running = as_task(std::invoke(body, children));
    status_or<value_type> ended = co_await try_await(running);
    if (ended.ok()) {
      value.emplace(std::move(ended.value()));
    } else {
      children.join_.fail(ended.take_status());
    }
  } catch (...) {
    children.join_.fail(status(std::current_exception()));
  }
  co_await children.join_;
  co_await propagate(children.join_.settle(std::is_void_v<value_type> || value.has_value()));
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): settle() fails if it is empty.
  if constexpr (!std::is_void_v<value_type>) co_return static_cast<value_type>(std::move(*value));
}

/// Awaits `body(scope)` and then every child that was spawned in the scope. Returns the body's
/// result.
///
/// The first exception, of the body or a child, cancels the rest and is rethrown once they have
/// ended; further ones go to the executor's `on_error`.
///
/// Resumes on: the caller's executor.
/// Cancellation: reaches the body and every child.
template <class Body>
  requires awaitable<std::invoke_result_t<std::decay_t<Body>&, scope&>>
detail::marked_if_unsafe<task<detail::scope_result<Body>>, Body> with_scope(Body&& body) {
  return detail::run_scope<std::decay_t<Body>>(std::forward<Body>(body));
}

}  // namespace weft
