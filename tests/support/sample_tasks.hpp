#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include <weft/coro/task.hpp>

namespace weft::testing {

/// Tasks and lambdas hold copies, so `use_count() == 1` says that they are all gone.
using tracker = std::shared_ptr<const std::string>;

/// Its text is too long for a string to keep inline.
tracker make_tracker();

/// Fork-join with no serial cut-off.
task<std::int64_t> fib(int n);

/// Ends only by cancellation.
task<> wait_for_ever(tracker held = nullptr);

task<int> give_after(std::chrono::nanoseconds delay, int value);
/// Throws `std::runtime_error`.
task<> fail_after(std::chrono::nanoseconds delay, const char* what);

/// "done", "cancelled", "timed out", "closed", or the `what()` of another exception.
task<std::string> outcome_of(task<> work);

/// Any awaitable as a task without a result.
template <awaitable A>
task<> awaiting(A awaited) {
  static_cast<void>(co_await awaited);
}

template <awaitable A>
task<std::string> outcome_of(A awaited) {
  return outcome_of(awaiting(std::move(awaited)));
}

}  // namespace weft::testing
