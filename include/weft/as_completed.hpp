#pragma once

#include <cstddef>
#include <ranges>
#include <span>
#include <type_traits>
#include <vector>

#include <weft/coro/generator.hpp>
#include <weft/future.hpp>

namespace weft {

namespace detail {
generator<std::size_t> positions_as_completed(std::span<future_state* const> futures);
}

/// A generator of the position of each of `futures`, in the order in which they turn ready; those
/// that are ready already come first. The results and exceptions stay in the futures, whose `get`
/// then does not block.
///
/// It counts as the one task that may wait for each future, until that is ready or the generator is
/// gone. Throws `std::logic_error` if one is empty, or a task waits for it.
///
/// Resumes on: the caller's executor.
/// Cancellation: ends the generator, and the jobs run on. So does destroying it.
template <class Range>
  requires detail::range_of_futures<std::remove_cvref_t<Range>>
generator<std::size_t> as_completed(Range&& futures) {
  static_assert(std::is_lvalue_reference_v<Range> || std::ranges::view<Range>,
                "weft: as_completed leaves the results in the futures. Name the range first.");
  std::vector<detail::future_state*> states;
  for (const auto& each : futures) {
    static_assert(std::is_reference_v<std::ranges::range_reference_t<Range>>,
                  "weft: as_completed leaves the results in the futures. Put them in a vector.");
    states.push_back(&detail::future_access::state_of(each));
  }
  return detail::positions_as_completed(states);
}

}  // namespace weft
