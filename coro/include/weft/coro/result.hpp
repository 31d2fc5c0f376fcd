#pragma once

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include <weft/coro/task.hpp>

namespace weft {

/// A value or the exception that came instead, from `as_result`.
template <class T>
class [[nodiscard]] result {
  using stored = detail::stored_value<T>;

 public:
  explicit result(std::in_place_t /*tag*/, stored value) : value_(std::move(value)) {}
  explicit result(std::exception_ptr error) noexcept : error_(std::move(error)) {}

  [[nodiscard]] bool has_value() const noexcept { return value_.has_value(); }
  explicit operator bool() const noexcept { return has_value(); }

  /// The value; rethrows the exception if there is none.
  std::add_lvalue_reference_t<T> value() & {
    return static_cast<std::add_lvalue_reference_t<T>>(checked(*this));
  }
  std::add_lvalue_reference_t<const T> value() const& {
    return static_cast<std::add_lvalue_reference_t<const T>>(checked(*this));
  }
  T value() && { return static_cast<T>(std::move(checked(*this))); }

  /// The exception; null if there is a value.
  [[nodiscard]] std::exception_ptr error() const noexcept { return error_; }

 private:
  template <class Self>
  static auto& checked(Self& self) {
    if (!self.value_.has_value()) std::rethrow_exception(self.error_);
    return *self.value_;
  }

  std::optional<stored> value_;
  std::exception_ptr error_;
};

namespace detail {

template <class T>
task<result<T>> capture_result(task<T> child) {
  status failure;
  try {
    status_or<T> ended = co_await try_await(child);
    if (ended.ok()) co_return result<T>(std::in_place, std::move(ended.value()));
    failure = ended.take_status();
  } catch (...) {  // The task was empty, or its value threw as it moved.
    failure = status(std::current_exception());
  }
  if (failure.is_cancelled()) co_await propagate(failure);
  co_return result<T>(failure.take_error());
}

}  // namespace detail

/// Awaits `awaited` and returns its value or its exception as a `result`, so that a failure inside
/// `when_all` does not cancel the siblings.
///
/// Resumes on: the caller's executor.
/// Cancellation: `cancelled_error` is not captured; it is thrown. So is that of a future whose job
/// somebody else cancelled: see `future::is_cancelled`.
template <awaitable A>
detail::marked_like<task<result<await_result_t<A>>>, A> as_result(A&& awaited) {
  return detail::wrap(&detail::capture_result<await_result_t<A>>, std::forward<A>(awaited));
}

}  // namespace weft
