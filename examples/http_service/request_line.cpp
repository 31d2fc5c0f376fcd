// Beast has one error for an overlong target and overlong fields, and one for a malformed version
// and an unsupported one. HTTP tells them apart, so this line is parsed here.

#include "request_line.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "request_target.hpp"
#include "syntax.hpp"

namespace http_service {
namespace {

constexpr std::string_view crlf = "\r\n";
constexpr std::size_t most_empty_lines = 8;

bool is_token_byte(char byte) { return is_alphanumeric_or("!#$%&'*+-.^_`|~", byte); }

/// A later minor version counts as 1.1.
bool parse_is_http_1_0(std::string_view version) {
  if (version.size() != 8 || !version.starts_with("HTTP/") || !is_digit(version[5]) ||
      version[6] != '.' || !is_digit(version[7])) {
    throw refusal(bad_request, "the request line does not end with a version like HTTP/1.1");
  }
  if (version[5] != '1') throw refusal(version_not_supported, "this service speaks HTTP/1.1");
  return version[7] == '0';
}

}  // namespace

std::size_t empty_lines_size(std::string_view input) {
  std::string_view rest = input;
  for (std::size_t i = 0; i < most_empty_lines && rest.starts_with(crlf); ++i) {
    rest.remove_prefix(crlf.size());
  }
  return input.size() - rest.size();
}

bool begins_request(std::string_view input) {
  input.remove_prefix(empty_lines_size(input));
  return !input.empty() && input != "\r";
}

std::size_t parse_request_line(std::string_view input, std::size_t limit, request& into) {
  input = input.substr(0, limit);
  const std::string_view line = input.substr(0, input.find(crlf));
  const std::string_view method = line.substr(0, line.find(' '));
  // Before the line is whole, so that another protocol, such as TLS, is turned away at once.
  if (method.empty() || !std::ranges::all_of(method, is_token_byte)) {
    throw refusal(bad_request, "the request does not begin with a method");
  }
  const bool method_is_whole = method.size() < line.size();
  if (method_is_whole) into.method = method;  // Not even a refusal of HEAD may have a body.

  if (line.size() == input.size()) {
    check_line_ends(line);
    if (line.size() < limit) return 0;
    if (!method_is_whole) throw refusal(not_implemented, "the method is too long");
    throw refusal(uri_too_long, fmt::format("the request line is over {} bytes", limit));
  }

  const std::string_view rest = line.substr(std::min(method.size() + 1, line.size()));
  into.target = rest.substr(0, rest.find(' '));
  into.is_http_1_0 = parse_is_http_1_0(rest.substr(std::min(into.target.size() + 1, rest.size())));
  into.path = parse_target(into.scheme, into.method, into.target);
  return line.size() + crlf.size();
}

}  // namespace http_service
