#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <iterator>
#include <ranges>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/detail/loop_splitting.hpp>
#include <weft/coro/detail/quicksort.hpp>
#include <weft/coro/parallel.hpp>

namespace weft {

namespace detail {

/// Whether `test(i)` is false for each `i` below `count`, which is at least a `sort_block`.
template <class Test>
task<bool> holds_nowhere(std::int64_t count, Test test) {
  std::atomic<bool> found = false;  // Relaxed: the loop's join publishes it.
  const auto search = [&found, count, test](std::int64_t block) {
    if (found.load(std::memory_order_relaxed)) return;
    // The last block overlaps its neighbour, because g++ vectorizes only a fixed length.
    const std::int64_t first = std::min(block * sort_block, count - sort_block);
    unsigned hits = 0;
    for (std::int64_t i = 0; i != sort_block; ++i) hits += static_cast<unsigned>(test(first + i));
    if (hits != 0) found.store(true, std::memory_order_relaxed);
  };
  search(0);  // Most input ends here, before any worker is woken.
  if (found.load(std::memory_order_relaxed)) co_return false;
  status ended = co_await try_await(weft::parallel_for(1, ((count - 1) / sort_block) + 1, search));
  co_await propagate(ended);
  co_return !found.load(std::memory_order_relaxed);
}

/// Sorts a range that is in order or in reverse order, and returns false for any other.
template <class Elements>
task<bool> sort_if_monotonic(Elements elements, std::int64_t size) {
  if (size <= 4 * sort_block) co_return false;  // It is not worth the look.
  const bool reversed = elements.less(size - 1, 0);
  const auto falls = [elements](std::int64_t i) { return elements.less(i + 1, i); };
  const auto rises = [elements](std::int64_t i) { return elements.less(i, i + 1); };
  task<bool> checking = reversed ? holds_nowhere(size - 1, rises) : holds_nowhere(size - 1, falls);
  status_or<bool> checked = co_await try_await(checking);
  const bool monotonic = co_await propagate(checked);
  if (monotonic && reversed) {
    const auto mirror = [elements, size](std::int64_t i) { elements.swap(i, size - 1 - i); };
    status ended = co_await try_await(weft::parallel_for(0, size / 2, mirror));
    co_await propagate(ended);
  }
  co_return monotonic;
}

/// `sort_serially` with forks and cancellation points. Each partition times the comparisons of its
/// own elements, and so tells its two sides whether they fit in one chunk.
template <class Elements>
task<> sort_in_parallel(Elements elements, sort_part part, auto_partitioner partitioner) {
  status ended;
  if (part.is_small() || steps_to_sort(part) <= partitioner.grain()) {
    const auto all_at_once = [&](std::int64_t, std::int64_t) { sort_serially(elements, part); };
    ended = co_await try_await(run_in_order(0, 1, all_at_once, partitioner));
  } else if (part.levels_left == 0) {
    const heapsort_steps heapsort(elements, part);
    ended = co_await try_await(run_in_order(0, heapsort.count(), heapsort, partitioner));
  } else {
    partition_steps partition(elements, part);
    ended = co_await try_await(run_in_order(0, partition.count(), partition, partitioner));
    co_await propagate(ended);
    const std::array<sort_part, 2> sides = partition.finish();
    auto both = when_all(sort_in_parallel(elements, sides[0], partitioner),
                         sort_in_parallel(elements, sides[1], partitioner));
    auto joined = co_await try_await(both);
    ended = joined.take_status();
  }
  co_await propagate(ended);
}

/// `Range` is the range's type, or a reference to it.
template <class Range, class Compare, class Projection>
task<> run_sort(Range range, Compare compare, Projection projection) {
  require_separate_elements<std::ranges::range_reference_t<Range>>();
  co_await cancellation_point();
  const sort_elements elements(std::ranges::begin(range), compare, projection);
  const auto size = static_cast<std::int64_t>(std::ranges::distance(range));
  status_or<bool> checked = co_await try_await(sort_if_monotonic(elements, size));
  const bool sorted = co_await propagate(checked);
  if (sorted || size < 2) co_return;
  cancel_scope pieces;  // What stop_loop() stops.
  task<> sorting = sort_in_parallel(elements, sort_part::whole(size), auto_partitioner());
  status ended = co_await try_await(sorting);
  co_await propagate(ended);
}

}  // namespace detail

/// Sorts `range` in place and in parallel, as `std::ranges::sort` would. It is not stable, and
/// makes O(n log n) comparisons on any input. A named range is borrowed. One copy each of `compare`
/// and `projection` is called from several threads at once.
///
/// Their first exception stops the sort, and is rethrown once the calls under way have ended. The
/// range then holds all its elements in no set order, as it does if `compare` is not a strict weak
/// order. Only a move or a swap that throws can lose the element that it was moving.
///
/// Resumes on: the caller's executor.
/// Cancellation: like an exception.
template <detail::sized_random_access_range Range, class Compare = std::ranges::less,
          class Projection = std::identity>
  requires std::sortable<std::ranges::iterator_t<Range>, std::decay_t<Compare>,
                         std::decay_t<Projection>>
detail::marked_if_unsafe<task<>, Compare, Projection, detail::argument<Range>> parallel_sort(
    Range&& range, Compare&& compare = {}, Projection&& projection = {}) {
  return detail::run_sort<Range>(std::forward<Range>(range), std::forward<Compare>(compare),
                                 std::forward<Projection>(projection));
}

/// The same for the elements from `first` up to `last`.
template <std::random_access_iterator It, std::sized_sentinel_for<It> Sentinel,
          class Compare = std::ranges::less, class Projection = std::identity>
  requires std::sortable<It, std::decay_t<Compare>, std::decay_t<Projection>>
detail::marked_if_unsafe<task<>, Compare, Projection> parallel_sort(It first, Sentinel last,
                                                                    Compare&& compare = {},
                                                                    Projection&& projection = {}) {
  return weft::parallel_sort(std::ranges::subrange(first, last), std::forward<Compare>(compare),
                             std::forward<Projection>(projection));
}

}  // namespace weft
