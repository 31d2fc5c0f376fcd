#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <type_traits>

namespace weft::detail {

template <class Range>
using byte_of = std::remove_reference_t<std::ranges::range_reference_t<Range>>;

template <class Range>
concept byte_range = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                     (std::same_as<std::remove_const_t<byte_of<Range>>, char> ||
                      std::same_as<std::remove_const_t<byte_of<Range>>, unsigned char> ||
                      std::same_as<std::remove_const_t<byte_of<Range>>, std::byte>);

template <class Range>
concept writable_byte_range =
    byte_range<Range> && std::ranges::borrowed_range<Range> && !std::is_const_v<byte_of<Range>>;

}  // namespace weft::detail

namespace weft::io {

/// Bytes to write: a view of any contiguous range of `char`, `unsigned char` or `std::byte`. The
/// range must live until the operation has ended.
class const_buffer {
 public:
  const_buffer() noexcept = default;

  /// A `const char` array that ends in NUL counts as a string literal, and that NUL is left out.
  template <detail::byte_range Range>
  // NOLINTNEXTLINE(google-explicit-constructor,bugprone-forwarding-reference-overload)
  const_buffer(Range&& range) noexcept
      : bytes_(std::as_bytes(std::span(std::ranges::data(range), std::ranges::size(range)))) {
    if constexpr (std::is_array_v<std::remove_reference_t<Range>> &&
                  std::same_as<detail::byte_of<Range>, const char>) {
      if (bytes_.back() == std::byte()) bytes_ = bytes_.first(bytes_.size() - 1);
    }
  }

  [[nodiscard]] std::span<const std::byte> bytes() const noexcept { return bytes_; }

 private:
  std::span<const std::byte> bytes_;
};

/// Room to read into: the same view, of a range that can be written. Its size counts, not its
/// capacity.
class mutable_buffer {
 public:
  mutable_buffer() noexcept = default;

  template <detail::writable_byte_range Range>
  // NOLINTNEXTLINE(google-explicit-constructor,bugprone-forwarding-reference-overload)
  mutable_buffer(Range&& range) noexcept
      : bytes_(
            std::as_writable_bytes(std::span(std::ranges::data(range), std::ranges::size(range)))) {
  }

  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return bytes_; }

 private:
  std::span<std::byte> bytes_;
};

}  // namespace weft::io
