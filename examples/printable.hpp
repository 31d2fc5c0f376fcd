#pragma once

#include <string>
#include <string_view>

namespace example {

/// `text`, with `\x1b` and the like for each byte that could steer a terminal or begin a line:
/// control characters, marks that reorder text, and whatever is not UTF-8.
std::string printable(std::string_view text);

}  // namespace example
