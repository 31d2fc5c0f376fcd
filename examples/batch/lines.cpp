#include "lines.hpp"

#include <fmt/core.h>

#include <optional>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>

namespace batch {
namespace {

/// The longest argument that Linux passes to a program, and more than servers take for a URL.
constexpr std::int64_t max_line_length = 131'071;
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// Empty if nothing is wrong.
std::string_view problem_with(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return "the input is UTF-16. Convert it with: iconv -f UTF-16 -t UTF-8";
  }
  if (text.find('\0') != std::string_view::npos) {
    return "it holds a NUL byte. If the input is UTF-16, convert it to UTF-8";
  }
  if (text.find('\r') != std::string_view::npos) {
    return "it holds a carriage return. End each line with LF or CRLF";
  }
  return {};
}

/// Ends at a bad line and sets `problem`: an exception would cancel the calls that are running.
weft::generator<line> read_lines(weft::io::stream& source, std::string& problem) {
  weft::io::buffered_reader reader(source, {.max_line_length = max_line_length});
  for (std::int64_t number = 1;; ++number) {
    std::optional<std::string> text;
    try {
      text = co_await reader.read_line();
    } catch (const std::system_error& error) {
      problem = fmt::format("line {}: {}", number, error.what());
    }
    if (!text) co_return;
    // On any line, since files that were joined have one each.
    if (text->starts_with(byte_order_mark)) text->erase(0, byte_order_mark.size());
    if (const std::string_view found = problem_with(*text); !found.empty()) {
      problem = fmt::format("line {}: {}", number, found);
      co_return;
    }
    if (text->find_first_not_of(" \t") == std::string::npos) continue;
    line next{.number = number, .text = std::move(*text)};
    co_yield std::move(next);
  }
}

}  // namespace

weft::task<> for_each_line(weft::io::stream& source, int limit, const line_handler& handle) {
  std::string problem;
  co_await weft::for_each(read_lines(source, problem), limit, std::cref(handle));
  if (!problem.empty()) throw std::runtime_error(problem);
}

}  // namespace batch
