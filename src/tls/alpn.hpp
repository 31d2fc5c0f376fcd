#pragma once

#include <string>
#include <vector>

namespace weft::detail {

/// As on the wire: each name behind its length. Throws `std::invalid_argument` if one cannot be.
std::vector<unsigned char> encode_alpn(const std::vector<std::string>& protocols);

}  // namespace weft::detail
