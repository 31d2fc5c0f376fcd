#pragma once

#include <string>
#include <string_view>

namespace weft::detail {

/// `text` with U+FFFD for each byte that is not part of a UTF-8 character.
std::string as_utf8(std::string_view text);

}  // namespace weft::detail
