#include "alpn.hpp"

#include <stdexcept>

namespace weft::detail {

std::vector<unsigned char> encode_alpn(const std::vector<std::string>& protocols) {
  std::vector<unsigned char> wire;
  for (const std::string& each : protocols) {
    if (each.empty() || each.size() > 255) {
      throw std::invalid_argument("weft: an ALPN protocol's name must have 1 to 255 bytes");
    }
    wire.push_back(static_cast<unsigned char>(each.size()));
    wire.insert(wire.end(), each.begin(), each.end());
  }
  return wire;
}

}  // namespace weft::detail
