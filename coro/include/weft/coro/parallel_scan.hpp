#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <iterator>
#include <ranges>
#include <type_traits>
#include <utility>
#include <variant>

#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/detail/two_pass_scan.hpp>
#include <weft/coro/parallel.hpp>

namespace weft {

namespace detail {

template <class In, class Out, class Combine, class Projection, class T = std::iter_value_t<Out>>
concept scannable = std::copyable<T> && combines<Combine, T> &&
                    std::is_assignable_v<std::iter_reference_t<Out>, const T&> &&
                    std::is_invocable_r_v<T, std::decay_t<Projection>&, std::iter_reference_t<In>>;

template <class Input, class Output, class Combine, class Projection>
concept scannable_ranges =
    scannable<std::ranges::iterator_t<Input>, std::ranges::iterator_t<Output>, Combine, Projection>;

/// `Input` and `Output` are the ranges' types, or references to them. An inclusive scan has
/// `std::monostate` for `init`, and returns nothing.
template <class Result, class Input, class Output, class Init, class Combine, class Projection>
task<Result> run_scan(Input input, Output output, Init init, Combine combine,
                      Projection projection) {
  require_separate_elements<std::ranges::range_reference_t<Output>>();
  constexpr scan_kind kind = std::is_void_v<Result> ? scan_kind::inclusive : scan_kind::exclusive;
  const auto size = std::max<std::int64_t>(std::ranges::distance(input), 0);
  require_room_for_scan(size, std::ranges::distance(output));
  co_await cancellation_point();
  const scan_elements<kind, std::ranges::iterator_t<Input>, std::ranges::iterator_t<Output>,
                      Combine, Projection>
      elements(std::ranges::begin(input), std::ranges::begin(output), combine, projection);
  cancel_scope pieces;  // What stop_loop() stops.
  if constexpr (kind == scan_kind::exclusive) {
    two_pass_scan scan(elements, 0, size);
    auto ended = co_await try_await(scan.run(std::move(init)));
    co_return co_await propagate(ended);
  } else if (size > 0) {
    auto first = elements.read(0);
    elements.write(0, first);
    two_pass_scan scan(elements, 1, size);
    auto ended = co_await try_await(scan.run(std::move(first)));
    co_await propagate(ended.take_status());
  }
}

/// As many places from `output` on as there are from `first` to `last`.
template <class In, class Sentinel, class Out>
std::ranges::subrange<Out> output_for(In first, Sentinel last, Out output) {
  const auto size = std::max<std::int64_t>(last - first, 0);
  return {output, output + static_cast<std::iter_difference_t<Out>>(size)};
}

}  // namespace detail

/// An inclusive scan, in parallel: sets each `output[i]` to the elements of `input` up to and
/// including `input[i]`, projected and combined from left to right. The totals have the type `T` of
/// the output's elements. `combine(T, T)` must be associative but need not commute.
///
/// `output` may be `input` itself, but must not overlap it otherwise. Named ranges are borrowed.
/// One copy each of `combine` and `projection` is called from several threads at once, and up to
/// twice for an element. Throws `std::invalid_argument` if `output` is shorter than `input`.
///
/// The first exception stops the scan, and is rethrown once the calls under way have ended. Part of
/// the output has then been written.
///
/// Resumes on: the caller's executor.
/// Cancellation: like an exception.
template <detail::sized_random_access_range Input, detail::sized_random_access_range Output,
          class Combine = std::plus<>, class Projection = std::identity>
  requires detail::scannable_ranges<Input, Output, Combine, Projection>
detail::marked_if_unsafe<task<>, Combine, Projection, detail::argument<Input>,
                         detail::argument<Output>>
parallel_scan(Input&& input, Output&& output, Combine&& combine = {},
              Projection&& projection = {}) {
  return detail::run_scan<void, Input, Output>(
      std::forward<Input>(input), std::forward<Output>(output), std::monostate(),
      std::forward<Combine>(combine), std::forward<Projection>(projection));
}

/// With `init` the scan is exclusive: `output[i]` is `init` combined with the elements before
/// `input[i]`. Returns `init` combined with all of them.
template <detail::sized_random_access_range Input, detail::sized_random_access_range Output,
          class Combine = std::plus<>, class Projection = std::identity>
  requires detail::scannable_ranges<Input, Output, Combine, Projection>
detail::marked_if_unsafe<task<std::ranges::range_value_t<Output>>, Combine, Projection,
                         detail::argument<Input>, detail::argument<Output>>
parallel_scan(Input&& input, Output&& output, std::ranges::range_value_t<Output> init,
              Combine&& combine = {}, Projection&& projection = {}) {
  return detail::run_scan<std::ranges::range_value_t<Output>, Input, Output>(
      std::forward<Input>(input), std::forward<Output>(output), std::move(init),
      std::forward<Combine>(combine), std::forward<Projection>(projection));
}

/// The inclusive scan for iterators. Unlike `std::inclusive_scan`, it takes no initial value.
template <std::random_access_iterator In, std::sized_sentinel_for<In> Sentinel,
          std::random_access_iterator Out, class Combine = std::plus<>,
          class Projection = std::identity>
  requires detail::scannable<In, Out, Combine, Projection>
detail::marked_if_unsafe<task<>, Combine, Projection> parallel_scan(In first, Sentinel last,
                                                                    Out output,
                                                                    Combine&& combine = {},
                                                                    Projection&& projection = {}) {
  return weft::parallel_scan(std::ranges::subrange(first, last),
                             detail::output_for(first, last, output),
                             std::forward<Combine>(combine), std::forward<Projection>(projection));
}

/// The exclusive scan for iterators, with the arguments of `std::exclusive_scan`.
template <std::random_access_iterator In, std::sized_sentinel_for<In> Sentinel,
          std::random_access_iterator Out, class Combine = std::plus<>,
          class Projection = std::identity>
  requires detail::scannable<In, Out, Combine, Projection>
detail::marked_if_unsafe<task<std::iter_value_t<Out>>, Combine, Projection> parallel_scan(
    In first, Sentinel last, Out output, std::iter_value_t<Out> init, Combine&& combine = {},
    Projection&& projection = {}) {
  return weft::parallel_scan(std::ranges::subrange(first, last),
                             detail::output_for(first, last, output), std::move(init),
                             std::forward<Combine>(combine), std::forward<Projection>(projection));
}

}  // namespace weft
