#include "line_splitter.hpp"

#include <utility>

namespace chat {

std::optional<line_splitter::line> line_splitter::next(std::string_view& input) {
  while (!input.empty()) {
    const char byte = input.front();
    input.remove_prefix(1);
    if (is_skipping_) {
      is_skipping_ = byte != '\n';
    } else if (byte == '\n') {
      if (begun_.ends_with('\r')) begun_.pop_back();
      return line{.text = std::exchange(begun_, {})};
    } else if (begun_.size() < longest_line + (byte == '\r' ? 1 : 0)) {
      begun_ += byte;
    } else {
      begun_.clear();
      is_skipping_ = true;
      return line{.text = {}, .is_too_long = true};
    }
  }
  return std::nullopt;
}

}  // namespace chat
