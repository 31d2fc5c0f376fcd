#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <iterator>
#include <ranges>
#include <type_traits>
#include <utility>
#include <variant>

#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/detail/checks.hpp>
#include <weft/coro/detail/loop_splitting.hpp>

namespace weft {

namespace detail {

/// The integers from `first` to `last`. A span's positions start at its `origin`.
template <std::integral I>
class index_span {
 public:
  template <std::integral First, std::integral Last>
  index_span(First first, Last last) : first_(static_cast<I>(first)) {
    if (std::cmp_greater_equal(+first, +last)) return;
    if constexpr (std::is_signed_v<First> && std::is_unsigned_v<I>) {
      not_negative(first, "the first index of a loop over unsigned integers");
    }
    size_ = static_cast<std::uint64_t>(last) - static_cast<std::uint64_t>(first);
  }

  [[nodiscard]] std::uint64_t origin() const noexcept { return static_cast<std::uint64_t>(first_); }
  [[nodiscard]] std::uint64_t size() const noexcept { return size_; }
  I operator[](std::uint64_t position) const noexcept { return static_cast<I>(position); }

 private:
  I first_;
  std::uint64_t size_ = 0;
};

/// The elements of a range. `Range` is its type, or a reference to it.
template <class Range>
class element_span {
 public:
  explicit element_span(Range&& range) : range_(std::forward<Range>(range)) {}

  [[nodiscard]] static std::uint64_t origin() noexcept { return 0; }
  [[nodiscard]] std::uint64_t size() {
    return static_cast<std::uint64_t>(std::max<std::int64_t>(std::ranges::distance(range_), 0));
  }
  std::ranges::range_reference_t<Range> operator[](std::uint64_t i) {
    return std::ranges::begin(range_)[static_cast<std::ranges::range_difference_t<Range>>(i)];
  }

 private:
  Range range_;
};

template <std::integral First, std::integral Last>
index_span<std::common_type_t<First, Last>> span_of(First first, Last last) {
  return {first, last};
}

template <std::random_access_iterator It>
element_span<std::ranges::subrange<It>> span_of(It first, It last) {
  return element_span<std::ranges::subrange<It>>({first, last});
}

template <class First, class Last>
using span_element = decltype(span_of(std::declval<First>(), std::declval<Last>())[0]);

/// Owns an element that is not a reference until the task it was given to has ended.
template <class T, class Element, class F>
task<T> await_step(F& fn, Element element) {
  auto child = std::invoke(fn, std::forward<Element>(element));
  auto ended = co_await try_await(child);
  if constexpr (std::is_same_v<T, std::monostate>) {
    static_cast<void>(co_await propagate(ended));
    co_return T();
  } else {
    co_return co_await propagate(ended);
  }
}

/// Returns the fold of `fn` over `span`, behind `init`. With `std::monostate` it returns nothing.
template <class Result, class Span, class T, class F, class Combine>
task<Result> run_loop(Span span, T init, F fn, Combine combine) {
  using element = decltype(span[0]);
  auto step = [&](std::uint64_t i) -> decltype(auto) {
    if constexpr (is_task<std::invoke_result_t<F&, element>>) {
      return await_step<T, element>(fn, span[i]);
    } else if constexpr (std::is_void_v<Result>) {
      require_nothing_to_await<std::invoke_result_t<F&, element>>();
      static_cast<void>(std::invoke(fn, span[i]));
      return T();
    } else {
      T value = std::invoke(fn, span[i]);  // Not a cast, which would make 5 a vector of five.
      return value;
    }
  };
  co_await cancellation_point();
  if (const std::uint64_t count = span.size(); count > 0) {
    cancel_scope pieces;  // What stop_loop() stops.
    task<T> folding = fold<T>(span.origin(), span.origin() + count, step, combine);
    status_or<T> folded = co_await try_await(folding);
    T total = co_await propagate(folded);
    init = combine(std::move(init), std::move(total));
  }
  if constexpr (!std::is_void_v<Result>) co_return std::move(init);
}

struct combine_nothing {
  std::monostate operator()(std::monostate /*left*/, std::monostate /*right*/) const { return {}; }
};

template <class Combine, class T>
concept combines = std::movable<T> && std::is_invocable_r_v<T, std::decay_t<Combine>&, T, T>;

template <class Range>
concept sized_random_access_range =
    std::ranges::random_access_range<Range> && std::ranges::sized_range<Range>;

}  // namespace detail

/// Calls `fn(i)` for each integer from `first` up to `last`, or `fn(*it)` for each iterator, in
/// parallel and in no set order. `fn` may return a task. The loop chooses its own grain.
///
/// The first exception stops the loop, and is rethrown once the calls under way have ended.
///
/// Resumes on: the caller's executor.
/// Cancellation: like an exception.
template <class First, class Last, std::invocable<detail::span_element<First, Last>> F>
detail::marked_if_unsafe<task<>, F> parallel_for(First first, Last last, F&& fn) {
  return detail::run_loop<void>(detail::span_of(first, last), std::monostate(), std::forward<F>(fn),
                                detail::combine_nothing());
}

/// The same for the elements of a range. A named range is borrowed.
template <std::ranges::random_access_range Range,
          std::invocable<std::ranges::range_reference_t<Range>> F>
detail::marked_if_unsafe<task<>, F, detail::argument<Range>> parallel_for(Range&& range, F&& fn) {
  return detail::run_loop<void>(detail::element_span<Range>(std::forward<Range>(range)),
                                std::monostate(), std::forward<F>(fn), detail::combine_nothing());
}

/// Like `parallel_for`, and returns `init` combined with each `fn(...)` from left to right.
/// `combine(T, T)` must be associative but need not commute. `init` is used once.
template <class First, class Last, class T, std::invocable<detail::span_element<First, Last>> F,
          detail::combines<T> Combine>
detail::marked_if_unsafe<task<T>, F, Combine> parallel_reduce(First first, Last last, T init,
                                                              F&& fn, Combine&& combine) {
  return detail::run_loop<T>(detail::span_of(first, last), std::move(init), std::forward<F>(fn),
                             std::forward<Combine>(combine));
}

/// The same for the elements of a range. A named range is borrowed.
template <std::ranges::random_access_range Range, class T,
          std::invocable<std::ranges::range_reference_t<Range>> F, detail::combines<T> Combine>
detail::marked_if_unsafe<task<T>, F, Combine, detail::argument<Range>> parallel_reduce(
    Range&& range, T init, F&& fn, Combine&& combine) {
  return detail::run_loop<T>(detail::element_span<Range>(std::forward<Range>(range)),
                             std::move(init), std::forward<F>(fn), std::forward<Combine>(combine));
}

}  // namespace weft
