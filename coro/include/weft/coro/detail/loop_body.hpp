#pragma once

// How a parallel loop calls each kind of body. `T` is the total, which is `std::monostate` for
// `parallel_for`.

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/detail/loop_span.hpp>
#include <weft/coro/detail/loop_splitting.hpp>

namespace weft::detail {

template <class F, class Span>
concept takes_elements = std::invocable<F, typename Span::element_type>;

template <class F, class Span>
concept loop_body = takes_elements<F, Span> ||
                    std::invocable<F, typename Span::bound_type, typename Span::bound_type>;

template <class Combine, class T>
concept combines = std::movable<T> && std::is_invocable_r_v<T, std::decay_t<Combine>&, T, T>;

struct combine_nothing {
  std::monostate operator()(std::monostate /*left*/, std::monostate /*right*/) const { return {}; }
};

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

/// One call of a body that is no coroutine. `Result` is void to drop what it returns.
template <class Result, class T, class F, class... Args>
[[gnu::always_inline]] inline T call_body(F& fn, Args&&... args) {
  if constexpr (std::is_void_v<Result>) {
    require_nothing_to_await<std::invoke_result_t<F&, Args...>>();
    static_cast<void>(std::invoke(fn, std::forward<Args>(args)...));
    return T();
  } else {
    // Not a cast, which would make 5 a vector of five.
    T value = std::invoke(fn, std::forward<Args>(args)...);
    return value;
  }
}

template <class Returned, class F, class... Args>
void accept_const_call(Returned (F::*)(Args...) const);

/// A body that cannot change itself, or return a view of itself.
template <class F, class Result>
concept safe_to_copy = requires { detail::accept_const_call(&F::operator()); } &&
                       std::is_trivially_copy_constructible_v<F> && std::is_fundamental_v<Result>;

/// With a local copy the compiler knows that the body's stores leave its captures alone, without
/// which it may not vectorise.
template <class F, class Result>
using local_body = std::conditional_t<safe_to_copy<F, Result> && sizeof(F) <= 128, F, F&>;

/// Adds the elements from `from` to `to`, at least one, to `total`. It counts in the user's own
/// type, since an index that is cut from a wider one may wrap, and is not vectorised either.
template <class Result, class T, class Span, class F, class Combine>
void fold_elements(std::optional<T>& total, std::uint64_t from, std::uint64_t to, Span& span, F& fn,
                   Combine& combine) {
  local_body<F, Result> body(fn);
  auto at = span.bound(from);
  const auto step = [&] { return call_body<Result, T>(body, Span::element(at)); };
  std::uint64_t left = to - from;
  if constexpr (std::is_void_v<Result>) {
    total.emplace();
  } else if (!total.has_value()) {
    total.emplace(step());
    ++at;
    --left;
  }
  T sum = std::move(*total);
#ifndef __clang__
  // At -O2, g++ vectorises only a loop whose length it knows.
  for (constexpr std::uint64_t block = 32; left >= block; left -= block) {
    for (std::uint64_t i = 0; i < block; ++i, ++at) sum = combine(std::move(sum), step());
  }
#endif
  for (; left > 0; --left, ++at) sum = combine(std::move(sum), step());
  *total = std::move(sum);
}

/// A lambda has a type of its own, so this is mostly one for each place that calls a loop.
template <class F>
inline constinit loop_history history_of;

/// Returns the fold of `fn` over `span`, behind `init`. With `std::monostate` it returns nothing.
template <class Result, class Span, class T, class F, class Combine>
task<Result> run_loop(Span span, T init, F fn, Combine combine) {
  using element = typename Span::element_type;
  using bound = typename Span::bound_type;
  constexpr bool by_element = takes_elements<F&, Span>;
  constexpr bool by_task = requires { requires is_task<std::invoke_result_t<F&, element>>; };
  auto steps = [&] {
    if constexpr (by_task) {
      return
          [&](std::uint64_t i) { return await_step<T, element>(fn, Span::element(span.bound(i))); };
    } else if constexpr (by_element) {
      return [&](std::optional<T>& total, std::uint64_t from, std::uint64_t to) {
        fold_elements<Result>(total, from, to, span, fn, combine);
      };
    } else {
      static_assert(!is_task<std::invoke_result_t<F&, bound, bound>>,
                    "weft: a loop's body that takes a sub-range cannot be a coroutine, since the "
                    "loop could not time it. Take one index or element.");
      return [&](std::optional<T>& total, std::uint64_t from, std::uint64_t to) {
        append<T>(total, call_body<Result, T>(fn, bound(span.bound(from)), bound(span.bound(to))),
                  combine);
      };
    }
  }();
  co_await cancellation_point();
  if (const std::uint64_t count = span.size(); count > 0) {
    cancel_scope pieces;  // What stop_loop() stops.
    const std::uint64_t first = span.origin();
    task<T> folding;
    if constexpr (by_task) {
      folding = fold_tasks<T>(first, first + count, steps, combine);
    } else {
      using body = auto_partitioner::body;
      const auto_partitioner partitioner(count, by_element ? body::of_steps : body::of_ranges,
                                         history_of<F>);
      folding = fold_plain<T>(first, first + count, steps, combine, partitioner);
    }
    status_or<T> folded = co_await try_await(folding);
    T total = co_await propagate(folded);
    init = combine(std::move(init), std::move(total));
  }
  if constexpr (!std::is_void_v<Result>) co_return std::move(init);
}

}  // namespace weft::detail
