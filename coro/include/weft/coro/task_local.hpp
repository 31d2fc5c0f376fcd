#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/task.hpp>

namespace weft {

namespace detail {

/// The part of a `task_local` that does not depend on its type.
class local_key {
 public:
  /// The caller's value, or null.
  [[nodiscard]] const void* find() const noexcept;
  /// The caller's values, with `value` in the place of this one's.
  [[nodiscard]] shared_locals bind(std::shared_ptr<const void> value) const;

 private:
  /// Drawn at the first `bind`. An address would not do: a job may keep a value for longer than its
  /// variable lives. Relaxed: it publishes nothing, and a task that has a value has seen it.
  mutable std::atomic<std::uint64_t> id_{0};
};

/// Gives the running task other values for the life of a local variable.
class locals_scope {
 public:
  explicit locals_scope(shared_locals locals) noexcept;

 private:
  job_with_locals context_;
  cancel_scope scope_;
};

template <class T>
task<T> run_with_value(task<T> child, const local_key* key, std::shared_ptr<const void> value) {
  const locals_scope guard(key->bind(std::move(value)));
  status_or<T> ended = co_await try_await(child);
  co_return co_await propagate(ended);
}

}  // namespace detail

/// A variable whose value belongs to a task and to all that the task starts, such as a request's
/// id. Declare it once, as in `inline constexpr weft::task_local<int> request_id;`.
///
/// Forks, a scope's children and jobs get the values of whoever starts them, and keep those alive.
/// Several threads may thus read a value at once.
template <class T>
class task_local {
  static_assert(std::is_object_v<T> && !std::is_array_v<T>,
                "weft: a task_local holds an object. Use a pointer or a std::array.");

 public:
  using value_type = T;

  constexpr task_local() noexcept = default;
  task_local(const task_local&) = delete;
  task_local& operator=(const task_local&) = delete;

  /// The caller's value, or null if none is set. It works in any function that a task or a job
  /// calls. The pointer is good for as long as the calling task or job runs.
  [[nodiscard]] const T* get() const noexcept { return static_cast<const T*>(key_.find()); }

  /// Awaits `awaited` with this variable set to `value`. The caller's own value is unchanged. A
  /// future's job has started already, and so does not get it.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: reaches `awaited`.
  template <std::convertible_to<T> Value = T, awaitable A>
  detail::marked_if_unsafe<detail::marked_like<task<await_result_t<A>>, A>, detail::argument<Value>>
  with(Value&& value, A&& awaited) const {
    std::shared_ptr<const void> kept = std::make_shared<const T>(std::forward<Value>(value));
    return detail::wrap(&detail::run_with_value<await_result_t<A>>, std::forward<A>(awaited), &key_,
                        std::move(kept));
  }

 private:
  detail::local_key key_;
};

}  // namespace weft
