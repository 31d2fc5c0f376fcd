#pragma once

// The inside of the parallel loops. A loop is a run of positions; `step(i)` returns a value
// (std::monostate for parallel_for), and `combine` joins neighbours from left to right.
//
// An index is its own position, because an offset in each step slows clang's vector loops by a
// tenth. So positions wrap around where indices pass zero, and are never compared by size.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include <weft/coro/result.hpp>
#include <weft/coro/when_all.hpp>
#include <weft/coro/yield.hpp>

namespace weft::detail {

/// Decides how many steps of a plain loop to run in one go, and when to split what is left.
///
/// The size follows the clock, so that cheap steps are not slowed and costly ones stay responsive.
/// Past a few first splits, a range is only split for a worker that has nothing to do.
class auto_partitioner {
 public:
  /// For a whole loop on the current executor.
  auto_partitioner() noexcept;

  [[nodiscard]] bool should_split(std::uint64_t steps_left) const noexcept;
  [[nodiscard]] auto_partitioner for_half() const noexcept;

  /// The number of steps that would fill a chunk.
  [[nodiscard]] std::uint64_t grain() const noexcept { return grain_; }
  /// The number of steps to run now.
  std::uint64_t begin_chunk(std::uint64_t steps_left) noexcept;
  void end_chunk(std::uint64_t steps_done) noexcept;

  /// Steps may turn costly all at once, so a chunk is run in strides and can end after any of them.
  [[nodiscard]] std::uint64_t stride() const noexcept { return (grain_ / strides_per_chunk) + 1; }
  [[nodiscard]] static bool should_end_chunk() noexcept;
  /// The same for steps that cannot be shared with a thief.
  [[nodiscard]] static bool should_end_serial_chunk() noexcept;

 private:
  static constexpr std::uint64_t strides_per_chunk = 128;

  std::uint64_t grain_ = 1;
  time_point began_;
  int forced_splits_;
};

/// For a step that failed. Stopping the loop's own cancel scope reaches every piece now; from fork
/// to fork, the stop would wait for siblings that may be queued behind the rest of the loop.
inline status stop_loop(status failure) noexcept {
  this_thread.scope->request_stop();
  return failure;
}

/// Folds at least one step, and moves `position` past those that it took. Not inlined, so that the
/// loop runs in registers and not in the coroutine's frame.
template <class T, class Step, class Combine>
[[gnu::noinline]] T fold_chunk(std::uint64_t& position, std::uint64_t last, Step& step,
                               Combine& combine, auto_partitioner& partitioner) {
  const std::uint64_t first = position;
  const std::uint64_t end = first + partitioner.begin_chunk(last - first);
  const std::uint64_t stride = partitioner.stride();
  T total = step(first);
  std::uint64_t i = first + 1;
  do {
    const std::uint64_t pause = i + std::min(stride, end - i);
    for (; i != pause; ++i) total = combine(std::move(total), step(i));
  } while (i != end && !auto_partitioner::should_end_chunk());
  partitioner.end_chunk(i - first);
  position = i;
  return total;
}

template <class T, class Combine>
void append(std::optional<T>& total, T value, Combine& combine) {
  if (total.has_value()) {
    *total = combine(std::move(*total), std::move(value));
  } else {
    total.emplace(std::move(value));
  }
}

/// Folds the plain steps from `first` to `last`, at least one.
template <class T, class Step, class Combine>
task<T> fold_plain(std::uint64_t first, std::uint64_t last, Step& step, Combine& combine,
                   auto_partitioner partitioner) {
  std::optional<T> total;
  while (first != last) {
    if (partitioner.should_split(last - first)) {
      const std::uint64_t middle = first + ((last - first) / 2);
      auto halves = when_all(fold_plain<T>(first, middle, step, combine, partitioner.for_half()),
                             fold_plain<T>(middle, last, step, combine, partitioner.for_half()));
      auto joined = co_await try_await(halves);
      auto [left, right] = co_await propagate(joined);
      append<T>(total, combine(std::move(left), std::move(right)), combine);
      break;
    }
    co_await cancellation_point();
    if (stop_requested()) continue;  // It came while this piece had yielded.
    status failure;
    try {
      append<T>(total, fold_chunk<T>(first, last, step, combine, partitioner), combine);
    } catch (...) {
      failure = stop_loop(status(std::current_exception()));
    }
    co_await propagate(failure);
  }
  co_return std::move(*total);  // NOLINT(bugprone-unchecked-optional-access)
}

/// Folds steps that give tasks. Any of them may wait, so each is a fork of its own.
template <class T, class Step, class Combine>
task<T> fold_tasks(std::uint64_t first, std::uint64_t last, Step& step, Combine& combine) {
  if (last - first == 1) {
    co_await propagate(stop_status());
    status failure;
    try {
      status_or<T> ended = co_await try_await(step(first));
      if (ended.ok()) co_return ended.take();
      failure = ended.take_status();
    } catch (...) {
      failure = status(std::current_exception());
    }
    co_await propagate(stop_loop(std::move(failure)));
  }
  const std::uint64_t middle = first + ((last - first) / 2);
  auto halves = when_all(fold_tasks<T>(first, middle, step, combine),
                         fold_tasks<T>(middle, last, step, combine));
  auto joined = co_await try_await(halves);
  auto [left, right] = co_await propagate(joined);
  co_return combine(std::move(left), std::move(right));
}

/// Folds the steps from `first` to `last`, at least one.
template <class T, class Step, class Combine>
task<T> fold(std::uint64_t first, std::uint64_t last, Step& step, Combine& combine) {
  if constexpr (is_task<decltype(step(0))>) {
    return fold_tasks<T>(first, last, step, combine);
  } else {
    return fold_plain<T>(first, last, step, combine, auto_partitioner());
  }
}

/// Like `fold_chunk`, for `run_in_order`.
template <class Steps>
[[gnu::noinline]] void run_chunk(std::int64_t& position, std::int64_t last, Steps& steps,
                                 auto_partitioner& partitioner) {
  const std::int64_t first = position;
  const auto end = first + static_cast<std::int64_t>(partitioner.begin_chunk(last - first));
  const auto stride = static_cast<std::int64_t>(partitioner.stride());
  do {
    const std::int64_t pause = position + std::min(stride, end - position);
    steps(position, pause);
    position = pause;
  } while (position != end && !auto_partitioner::should_end_serial_chunk());
  partitioner.end_chunk(position - first);
}

/// For work that cannot be split: covers `first` to `last` with calls of `steps(from, to)`, and
/// passes a cancellation point before each chunk. An exception stops the whole loop.
template <class Steps>
task<> run_in_order(std::int64_t first, std::int64_t last, Steps& steps,
                    auto_partitioner& partitioner) {
  while (first != last) {
    co_await cancellation_point();
    if (stop_requested()) continue;  // It came while this piece had yielded.
    status failure;
    try {
      run_chunk(first, last, steps, partitioner);
    } catch (...) {
      failure = stop_loop(status(std::current_exception()));
    }
    co_await propagate(failure);
  }
}

/// Refuses to write through proxies, since two of them may share a word.
template <class Reference>
constexpr void require_separate_elements() noexcept {
  static_assert(std::is_lvalue_reference_v<Reference>,
                "weft: threads cannot write side by side through proxies, such as those of "
                "std::vector<bool>. Use a range of real elements, such as std::vector<char>.");
}

}  // namespace weft::detail
