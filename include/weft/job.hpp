#pragma once

#include <string_view>
#include <utility>

#include <weft/detail/job_state.hpp>

namespace weft {

namespace detail {
class job_admission;
}

/// Work that an executor did not start: given to a rejection handler, or returned by
/// `shutdown_now`. It may outlive the executor, and may be passed to another's `execute`.
///
/// Dropping it completes its future: with `rejected_error` if it came to a handler, and with
/// `cancelled_error` if it came from `shutdown_now`.
class job {
 public:
  job() noexcept = default;

  /// Runs it to its end on the calling thread, and completes its future. The exception of a plain
  /// job that has no future is thrown here. A periodic job runs once. A refused `schedule()` lets
  /// its task go on where it was. A job that was cancelled meanwhile does nothing.
  ///
  /// Cancellation: a stop request to the calling job reaches this one too.
  ///
  /// Throws `std::logic_error` if it is empty, or for a coroutine on a work-stealing worker.
  void operator()();

  /// False once it has been called or moved from.
  [[nodiscard]] bool valid() const noexcept { return runnable_.get() != nullptr; }
  [[nodiscard]] std::string_view name() const noexcept;
  [[nodiscard]] int priority() const noexcept;

 private:
  friend detail::job_admission;

  explicit job(detail::runnable owned) noexcept : runnable_(std::move(owned)) {}

  detail::runnable runnable_;
};

}  // namespace weft
