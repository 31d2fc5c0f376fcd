// The four forms of RFC 9112 section 3.2, in the grammar of RFC 3986. Boost.URL would cost more to
// compile than all the parsers here, for a few of its rules.

#include "request_target.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <optional>

#include "message.hpp"
#include "syntax.hpp"

namespace http_service {
namespace {

constexpr std::string_view unreserved_marks = "-._~";
constexpr std::string_view host_delimiters = "!$&'()*+,;=";
constexpr std::string_view path_and_query_delimiters = "!$&'()*+,;=:@/?";

/// Empty if `text` has a bad escape, or a byte that is neither unreserved nor in `delimiters`.
std::optional<std::string> decode_unreserved(std::string_view text, std::string_view delimiters) {
  std::string decoded;
  while (!text.empty()) {
    const std::string_view spelling = text.substr(0, text.front() == '%' ? 3 : 1);
    text.remove_prefix(spelling.size());
    char byte = spelling.front();
    if (byte == '%') {
      unsigned char value = 0;
      const char* digits = spelling.data() + 1;
      const char* end = std::from_chars(digits, digits + spelling.size() - 1, value, 16).ptr;
      if (end - digits != 2) return std::nullopt;
      byte = static_cast<char>(value);
    }
    if (is_alphanumeric_or(unreserved_marks, byte)) {
      decoded += byte;
    } else if (spelling.size() == 3 || delimiters.find(byte) != std::string_view::npos) {
      decoded += spelling;
    } else {
      return std::nullopt;
    }
  }
  return decoded;
}

bool is_host(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']')) {
    return decode_unreserved(text, host_delimiters).has_value();
  }
  const std::string address(text.substr(1, text.size() - 2));
  in6_addr ignored{};
  return address.find('\0') == std::string::npos &&
         ::inet_pton(AF_INET6, address.c_str(), &ignored) == 1;
}

/// An `http` URI needs a host, and user information in it is an error.
void check_authority(std::string_view text) {
  if (text.empty() || text.starts_with(':') || !is_host_and_port(text)) {
    throw refusal(bad_request, "the target has an invalid host or port");
  }
}

/// What follows the authority of a target in absolute-form.
std::string_view strip_origin(std::string_view target, std::string_view served_scheme) {
  constexpr std::string_view separator = "://";
  const std::string_view scheme = target.substr(0, target.find(separator));
  const auto fits_scheme = [](char byte) { return is_alphanumeric_or("+-.", byte); };
  if (scheme.empty() || scheme == target || !std::ranges::all_of(scheme, fits_scheme)) {
    throw refusal(bad_request, "the target is neither a path nor an absolute URI");
  }
  // RFC 9110 section 7.4 forbids an answer for `https` on a connection without TLS.
  if (!equals_ignoring_case(scheme, served_scheme)) {
    throw refusal(misdirected_request, "the only scheme served is " + std::string(served_scheme));
  }
  target.remove_prefix(scheme.size() + separator.size());
  const std::string_view authority = target.substr(0, target.find_first_of("/?"));
  check_authority(authority);
  return target.substr(authority.size());
}

}  // namespace

std::string parse_target(std::string_view scheme, std::string_view method,
                         std::string_view target) {
  if (method == "CONNECT") {
    check_authority(target);
    // A refusal, because what follows may be meant for the tunnel.
    throw refusal(not_implemented, "this service is not a proxy");
  }
  if (method == "OPTIONS" && target == "*") return "*";
  if (!target.starts_with('/')) target = strip_origin(target, scheme);
  if (method == "OPTIONS" && target.empty()) return "*";

  const std::optional<std::string> decoded = decode_unreserved(target, path_and_query_delimiters);
  if (!decoded) throw refusal(bad_request, "the target has a bad escape, or a byte that needs one");
  return decoded->starts_with('/') ? decoded->substr(0, decoded->find('?')) : "/";
}

bool is_host_and_port(std::string_view text) {
  const std::size_t colon = text.find_last_of(":]");
  if (colon == std::string_view::npos || text[colon] == ']') return is_host(text);
  return is_host(text.substr(0, colon)) && std::ranges::all_of(text.substr(colon + 1), is_digit);
}

}  // namespace http_service
