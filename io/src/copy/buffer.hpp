#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <memory>
#include <span>

namespace weft::detail {

/// The buffer of a copy. Its size follows the last read, so that bulk data takes few calls, and a
/// quiet connection little memory.
class copy_buffer {
 public:
  static constexpr std::size_t smallest = 8U << 10U;
  static constexpr std::size_t largest = 256U << 10U;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  std::span<std::byte> room() {
    if (bytes_ == nullptr) bytes_ = std::make_unique_for_overwrite<storage>(size_);
    return {bytes_.get(), size_};
  }

  /// Frees the memory until `room` is next called.
  void release() noexcept { bytes_.reset(); }

  void adapt_to(std::size_t count) noexcept {
    const std::size_t size =
        count < smallest ? smallest : std::min(4 * std::bit_floor(count), largest);
    if (size != size_) release();
    size_ = size;
  }

 private:
  using storage = std::byte[];  // NOLINT(modernize-avoid-c-arrays): a vector would touch each page.

  std::unique_ptr<storage> bytes_;
  std::size_t size_ = smallest;
};

}  // namespace weft::detail
