#pragma once

#include <cstdint>
#include <ranges>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/coro/detail/owned_call.hpp>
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
task<> visit_elements(Range& range, semaphore& permits, F& fn, scope& children) {
  const auto end = std::ranges::end(range);
  for (auto position = std::ranges::begin(range); position != end; ++position) {
    status_or<semaphore::guard> acquired = co_await try_await(permits.acquire());
    semaphore::guard permit = co_await propagate(acquired);
    children.spawn(visit_element<kept_element<Range>>(fn, *position, std::move(permit)));
  }
}

/// `Range` is the range's type, or a reference to it.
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

}  // namespace weft
