#include <weft/io/detail/pieces.hpp>

namespace weft::detail {

std::vector<iovec> pieces_of(std::span<const io::const_buffer> buffers) {
  std::vector<iovec> pieces;
  pieces.reserve(buffers.size());
  for (const io::const_buffer& each : buffers) {
    if (!each.bytes().empty()) pieces.push_back(piece_of(each.bytes()));
  }
  return pieces;
}

}  // namespace weft::detail
