#include "printable.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>

namespace example {
namespace {

bool is_printable(char32_t code) {
  const bool is_control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
  const bool breaks_line = code == 0x2028 || code == 0x2029;
  const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool is_no_character = (code >= 0xd800 && code <= 0xdfff) || code > 0x10ffff;
  return !is_control && !breaks_line && !reorders && !is_no_character;
}

/// The bytes of the first character, or zero unless that is printable and well formed.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) return is_printable(lead) ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;

  char32_t code = lead & (0x7fU >> length);
  for (const char each : text.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(each);
    if (std::countl_one(byte) != 1) return 0;
    code = (code << 6U) | (byte & 0x3fU);
  }
  constexpr std::array<char32_t, 3> least_of_length{0x80, 0x800, 0x10000};
  return code >= least_of_length[length - 2] && is_printable(code) ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length > 0) {
      shown += text.substr(0, length);
    } else {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

}  // namespace example
