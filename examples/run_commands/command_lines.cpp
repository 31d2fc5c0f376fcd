#include "command_lines.hpp"

#include <fmt/core.h>

#include <optional>
#include <string_view>
#include <system_error>
#include <utility>

namespace run_commands {
namespace {

/// The longest argument that Linux passes to a program.
constexpr std::int64_t max_command_length = 131'071;
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// Empty if nothing is wrong.
std::string_view problem_with(std::string_view line) {
  if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff")) {
    return "the input is UTF-16. Convert it with: iconv -f UTF-16 -t UTF-8";
  }
  if (line.find('\0') != std::string_view::npos) {
    return "it holds a NUL byte. If the input is UTF-16, convert it to UTF-8";
  }
  if (line.find('\r') != std::string_view::npos) {
    return "it holds a carriage return. End each line with LF or CRLF";
  }
  return {};
}

}  // namespace

weft::generator<command_line> read_commands(weft::io::stream& source, std::string& problem) {
  weft::io::buffered_reader reader(source, {.max_line_length = max_command_length});
  for (std::int64_t number = 1;; ++number) {
    std::optional<std::string> line;
    try {
      line = co_await reader.read_line();
    } catch (const std::system_error& error) {
      problem = fmt::format("line {}: {}", number, error.what());
    }
    if (!line) co_return;
    // On any line, since files that were joined have one each.
    if (line->starts_with(byte_order_mark)) line->erase(0, byte_order_mark.size());
    if (const std::string_view found = problem_with(*line); !found.empty()) {
      problem = fmt::format("line {}: {}", number, found);
      co_return;
    }
    if (line->find_first_not_of(" \t") == std::string::npos) continue;
    command_line next{.number = number, .text = std::move(*line)};
    co_yield std::move(next);
  }
}

}  // namespace run_commands
