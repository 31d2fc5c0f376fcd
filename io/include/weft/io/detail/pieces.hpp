#pragma once

// The bytes of a gathered write.

#include <sys/uio.h>

#include <cstddef>
#include <span>
#include <vector>

#include <weft/io/buffer.hpp>

namespace weft::detail {

inline iovec piece_of(std::span<const std::byte> bytes) noexcept {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): a write only reads through it.
  return {.iov_base = const_cast<std::byte*>(bytes.data()), .iov_len = bytes.size()};
}

inline std::span<const std::byte> bytes_of(const iovec& piece) noexcept {
  return {static_cast<const std::byte*>(piece.iov_base), piece.iov_len};
}

std::size_t size_of(std::span<const iovec> pieces) noexcept;

/// Leaves out the buffers that are empty.
std::vector<iovec> pieces_of(std::span<const io::const_buffer> buffers);

/// Drops the first `count` bytes of `pieces`, and the empty pieces that follow them.
inline std::span<iovec> skip_bytes(std::span<iovec> pieces, std::size_t count) noexcept {
  while (!pieces.empty() && count >= pieces.front().iov_len) {
    count -= pieces.front().iov_len;
    pieces = pieces.subspan(1);
  }
  if (count > 0) pieces.front() = piece_of(bytes_of(pieces.front()).subspan(count));
  return pieces;
}

}  // namespace weft::detail
