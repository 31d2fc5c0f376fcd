#pragma once

// The inside of the parallel loops. A loop is a run of positions, which is split into *pieces* that
// are tasks. A piece runs in *chunks*, between which it may split again, yield or be cancelled.
//
// An index is its own position, because an offset in each step slows clang's vector loops by a
// tenth. So positions wrap around where indices pass zero, and are never compared by size.

#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/auto_partitioner.hpp>
#include <weft/coro/result.hpp>
#include <weft/coro/when_all.hpp>
#include <weft/coro/yield.hpp>

namespace weft::detail {

/// For a step that failed. Stopping the loop's own cancel scope reaches every piece now; from fork
/// to fork, the stop would wait for siblings that may be queued behind the rest of the loop.
inline status stop_loop(status failure) noexcept {
  this_thread.scope->request_stop();
  return failure;
}

/// Runs one chunk as calls of `steps(from, to)`, and moves `position` past it. Not inlined, so that
/// the loop runs in registers and not in the coroutine's frame.
template <class Steps>
[[gnu::noinline]] status run_chunk(std::uint64_t& position, std::uint64_t last, Steps steps,
                                   auto_partitioner& partitioner) noexcept {
  try {
    const std::uint64_t first = position;
    std::uint64_t done = 0;
    for (std::uint64_t stride = partitioner.begin_chunk(last - first); stride > 0;
         stride = partitioner.next_stride(done)) {
      steps(first + done, first + done + stride);
      done += stride;
    }
    partitioner.end_chunk(done);
    position = first + done;
    return {};
  } catch (...) {
    return stop_loop(status(std::current_exception()));
  }
}

template <class T, class Combine>
void append(std::optional<T>& total, T value, Combine& combine) {
  if (total.has_value()) {
    *total = combine(std::move(*total), std::move(value));
  } else {
    total.emplace(std::move(value));
  }
}

/// Folds the plain steps from `first` to `last`, at least one. `fold_into(total, from, to)` adds
/// some of them to an optional total.
template <class T, class FoldInto, class Combine>
task<T> fold_plain(std::uint64_t first, std::uint64_t last, FoldInto& fold_into, Combine& combine,
                   auto_partitioner partitioner) {
  std::optional<T> total;
  while (first != last) {
    if (const std::uint64_t kept = partitioner.split(last - first); kept > 0) {
      auto halves = when_all(fold_plain<T>(first, first + kept, fold_into, combine, partitioner),
                             fold_plain<T>(first + kept, last, fold_into, combine, partitioner));
      auto joined = co_await try_await(halves);
      auto [left, right] = co_await propagate(joined);
      append<T>(total, combine(std::move(left), std::move(right)), combine);
      break;
    }
    co_await cancellation_point();
    if (stop_requested()) continue;  // It came while this piece had yielded.
    const auto steps = [&](std::uint64_t from, std::uint64_t to) { fold_into(total, from, to); };
    status ended = run_chunk(first, last, steps, partitioner);
    co_await propagate(ended);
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

/// For work that cannot be split: covers `first` to `last` with calls of `steps(from, to)`, and
/// passes a cancellation point before each chunk. An exception stops the whole loop.
template <class Steps>
task<> run_in_order(std::int64_t first, std::int64_t last, Steps& steps,
                    auto_partitioner& partitioner) {
  const auto signed_steps = [&steps](std::uint64_t from, std::uint64_t to) {
    steps(static_cast<std::int64_t>(from), static_cast<std::int64_t>(to));
  };
  const auto end = static_cast<std::uint64_t>(last);
  for (auto position = static_cast<std::uint64_t>(first); position != end;) {
    co_await cancellation_point();
    if (stop_requested()) continue;  // It came while this piece had yielded.
    status ended = run_chunk(position, end, signed_steps, partitioner);
    co_await propagate(ended);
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
