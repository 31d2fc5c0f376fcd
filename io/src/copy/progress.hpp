#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace weft::detail {

/// How far a copy has got. What is read and not yet written is in its buffer or its pipe.
struct copy_progress {
  [[nodiscard]] bool is_complete() const noexcept { return written == limit; }
  [[nodiscard]] std::size_t unwritten() const noexcept { return read - written; }
  /// How much of `room` the next read may fill.
  [[nodiscard]] std::uint32_t next_size(std::size_t room) const noexcept {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(room, limit - read));
  }

  std::uint64_t limit;
  std::uint64_t read = 0;
  std::uint64_t written = 0;
};

}  // namespace weft::detail
