#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace chat {

/// Cuts a stream into lines, in bounded memory. Unlike `buffered_reader`, it leaves the reading to
/// its caller, whose `read_some` can be an arm of `select`.
class line_splitter {
 public:
  /// In bytes, without the "\n" or "\r\n".
  static constexpr std::size_t longest_line = 1024;

  struct line {
    std::string text;
    /// Then `text` is empty, and the rest of that line is skipped.
    bool is_too_long = false;
  };

  /// Consumes `input` up to the end of a line, and gives that. Without one, it consumes all.
  std::optional<line> next(std::string_view& input);

  /// Whether a line has begun and not ended.
  [[nodiscard]] bool is_mid_line() const { return !begun_.empty(); }

 private:
  std::string begun_;
  bool is_skipping_ = false;
};

}  // namespace chat
