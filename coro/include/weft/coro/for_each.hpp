#pragma once

#include <cstdint>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/coro/detail/owned_call.hpp>
#include <weft/coro/generator.hpp>
#include <weft/coro/scope.hpp>
#include <weft/coro/semaphore.hpp>

namespace weft {

namespace detail {

/// How `for_each` keeps an element: by reference only where the range keeps it in place.
template <class Range>
using kept_element =
    std::conditional_t<std::ranges::forward_range<Range> &&
                           std::is_lvalue_reference_v<std::ranges::range_reference_t<Range>>,
                       std::ranges::range_reference_t<Range>, std::ranges::range_value_t<Range>>;

template <class Element, class F>
task<> visit_element(F& fn, Element element, semaphore::guard /*permit*/) {
  co_await propagate(stop_status());
  if constexpr (returns_task<F, Element>) {
    auto child = invoke_with_token(fn, std::forward<Element>(element));
    auto ended = co_await try_await(child);
    static_cast<void>(co_await propagate(ended));
  } else {
    require_nothing_to_await<invoke_result<F, Element>>();
    static_cast<void>(invoke_with_token(fn, std::forward<Element>(element)));
  }
}

template <class Range, class F>
  requires(!is_generator<Range>)
task<> visit_elements(Range& range, semaphore& permits, F& fn, scope& children) {
  const auto end = std::ranges::end(range);
  for (auto position = std::ranges::begin(range); position != end; ++position) {
    status_or<semaphore::guard> acquired = co_await try_await(permits.acquire());
    semaphore::guard permit = co_await propagate(acquired);
    children.spawn(visit_element<kept_element<Range>>(fn, *position, std::move(permit)));
  }
}

template <class T, class F>
task<> visit_elements(generator<T>& source, semaphore& permits, F& fn, scope& children) {
  for (;;) {
    status_or<semaphore::guard> acquired = co_await try_await(permits.acquire());
    semaphore::guard permit = co_await propagate(acquired);
    status_or<std::optional<T>> stepped = co_await try_await(source.next());
    std::optional<T> element = co_await propagate(stepped);
    if (!element.has_value()) co_return;
    children.spawn(visit_element<T>(fn, std::move(*element), std::move(permit)));
  }
}

/// `Range` is the type of a range or a generator, or a reference to it.
template <class Range, class F>
task<> run_for_each(Range range, std::int64_t limit, F fn) {
  semaphore permits(limit);
  auto body = [&](scope& children) { return visit_elements(range, permits, fn, children); };
  status ended = co_await try_await(with_scope(body));
  co_await propagate(ended);
}

}  // namespace detail

/// Calls `fn(element)` for each element of `range`, with at most `limit` calls under way at once.
/// `fn` may return a task, and may take a `std::stop_token` first. A named range is borrowed.
///
/// The first exception starts no more calls, cancels those under way and is rethrown once they have
/// ended. Throws `std::invalid_argument` unless `limit` is above zero.
///
/// Resumes on: the caller's executor.
/// Cancellation: like an exception.
template <std::ranges::input_range Range, class F>
  requires detail::job_callable<F, detail::kept_element<Range>>
detail::marked_if_unsafe<task<>, F, detail::argument<Range>> for_each(Range&& range,
                                                                      std::int64_t limit, F&& fn) {
  return detail::run_for_each<Range, std::decay_t<F>>(
      std::forward<Range>(range), detail::above_zero(limit, "for_each limit"), std::forward<F>(fn));
}

/// The same for the values of `source`, which is asked for one only when a call can start. Its
/// exception counts as a call's does. A named generator is borrowed.
template <detail::is_generator Generator, class F>
  requires detail::job_callable<F, detail::generated<Generator>>
detail::marked_if_unsafe<task<>, F, detail::generator_argument<Generator>> for_each(
    Generator&& source, std::int64_t limit, F&& fn) {
  return detail::run_for_each<Generator, std::decay_t<F>>(
      std::forward<Generator>(source), detail::above_zero(limit, "for_each limit"),
      std::forward<F>(fn));
}

}  // namespace weft
