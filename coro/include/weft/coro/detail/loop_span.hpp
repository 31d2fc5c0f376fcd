#pragma once

// What a parallel loop runs over. A span's positions start at its `origin`. `bound` turns one into
// an integer or an iterator, which can be counted up, and `element` turns that into an argument.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <iterator>
#include <ranges>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/checks.hpp>

namespace weft::detail {

/// The integers from `first` to `last`.
template <std::integral I>
class index_span {
 public:
  using bound_type = I;
  using element_type = I;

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
  // At least an int, since a bool cannot be counted up.
  static auto bound(std::uint64_t position) noexcept { return +static_cast<I>(position); }
  static I element(decltype(+I()) index) noexcept { return static_cast<I>(index); }

 private:
  I first_;
  std::uint64_t size_ = 0;
};

/// The elements of a range. `Range` is its type, or a reference to it.
template <class Range>
class element_span {
 public:
  using bound_type = std::ranges::iterator_t<Range>;
  using element_type = std::ranges::range_reference_t<Range>;

  explicit element_span(Range&& range) : range_(std::forward<Range>(range)) {}

  [[nodiscard]] static std::uint64_t origin() noexcept { return 0; }
  [[nodiscard]] std::uint64_t size() {
    return static_cast<std::uint64_t>(std::max<std::int64_t>(std::ranges::distance(range_), 0));
  }
  bound_type bound(std::uint64_t position) {
    return std::ranges::begin(range_) +
           static_cast<std::ranges::range_difference_t<Range>>(position);
  }
  static element_type element(const bound_type& at) { return *at; }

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
using span_between = decltype(span_of(std::declval<First>(), std::declval<Last>()));

template <class Range>
concept sized_random_access_range =
    std::ranges::random_access_range<Range> && std::ranges::sized_range<Range>;

}  // namespace weft::detail
