#include <weft/io/detail/pieces.hpp>

namespace weft::detail {

std::size_t size_of(std::span<const iovec> pieces) noexcept {
  std::size_t size = 0;
  for (const iovec& each : pieces) size += each.iov_len;
  return size;
}

std::vector<iovec> pieces_of(std::span<const io::const_buffer> buffers) {
  std::vector<iovec> pieces;
  pieces.reserve(buffers.size());
  for (const io::const_buffer& each : buffers) {
    if (!each.bytes().empty()) pieces.push_back(piece_of(each.bytes()));
  }
  return pieces;
}

}  // namespace weft::detail
