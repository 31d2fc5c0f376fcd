#pragma once

#include <string>
#include <string_view>

namespace http_service {

/// The path that `target` names, or `*` for the server as a whole. Throws `refusal`.
///
/// Only the escapes of unreserved characters are decoded, so `%2F` never separates segments.
std::string parse_target(std::string_view scheme, std::string_view method, std::string_view target);

/// Whether `text` is `host[:port]`. The grammar allows either part to be empty.
bool is_host_and_port(std::string_view text);

}  // namespace http_service
