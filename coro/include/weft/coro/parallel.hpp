#pragma once

#include <concepts>
#include <ranges>
#include <utility>
#include <variant>

#include <weft/coro/detail/loop_body.hpp>

namespace weft {

/// Calls `fn(i)` for each integer from `first` up to `last`, or `fn(*it)` for each iterator, in
/// parallel and in no set order. `fn` may return a task. The loop chooses its own grain.
///
/// An `fn` that takes two arguments and not one is given sub-ranges: `fn(from, to)` covers the
/// integers or iterators from `from` up to `to`, at least one. It may not return a task.
///
/// The first exception stops the loop, and is rethrown once the calls under way have ended.
///
/// Resumes on: the caller's executor.
/// Cancellation: like an exception.
template <class First, class Last, detail::loop_body<detail::span_between<First, Last>> F>
detail::marked_if_unsafe<task<>, F> parallel_for(First first, Last last, F&& fn) {
  return detail::run_loop<void>(detail::span_of(first, last), std::monostate(), std::forward<F>(fn),
                                detail::combine_nothing());
}

/// The same for the elements of a range, or pairs of its iterators. A named range is borrowed.
template <std::ranges::random_access_range Range, detail::loop_body<detail::element_span<Range>> F>
detail::marked_if_unsafe<task<>, F, detail::argument<Range>> parallel_for(Range&& range, F&& fn) {
  return detail::run_loop<void>(detail::element_span<Range>(std::forward<Range>(range)),
                                std::monostate(), std::forward<F>(fn), detail::combine_nothing());
}

/// Like `parallel_for`, and returns `init` combined with each `fn(...)` from left to right.
/// `combine(T, T)` must be associative but need not commute. `init` is used once.
template <class First, class Last, class T, detail::loop_body<detail::span_between<First, Last>> F,
          detail::combines<T> Combine>
detail::marked_if_unsafe<task<T>, F, Combine> parallel_reduce(First first, Last last, T init,
                                                              F&& fn, Combine&& combine) {
  return detail::run_loop<T>(detail::span_of(first, last), std::move(init), std::forward<F>(fn),
                             std::forward<Combine>(combine));
}

/// The same for the elements of a range, or pairs of its iterators. A named range is borrowed.
template <std::ranges::random_access_range Range, class T,
          detail::loop_body<detail::element_span<Range>> F, detail::combines<T> Combine>
detail::marked_if_unsafe<task<T>, F, Combine, detail::argument<Range>> parallel_reduce(
    Range&& range, T init, F&& fn, Combine&& combine) {
  return detail::run_loop<T>(detail::element_span<Range>(std::forward<Range>(range)),
                             std::move(init), std::forward<F>(fn), std::forward<Combine>(combine));
}

}  // namespace weft
