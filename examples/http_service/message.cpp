#include "message.hpp"

#include <fmt/chrono.h>

#include <ctime>

namespace http_service {

std::string_view request::path() const {
  const std::string_view text = std::string_view(target).substr(0, target.find('?'));
  constexpr std::string_view scheme = "http://";
  if (!text.starts_with(scheme)) return text;
  const std::size_t slash = text.find('/', scheme.size());
  return slash == std::string_view::npos ? "/" : text.substr(slash);
}

std::string response::serialize(const request& asked, bool keep_alive) const {
  return fmt::format(
      "HTTP/1.1 {} {}\r\n"
      "Date: {:%a, %d %b %Y %T} GMT\r\n"
      "Content-Type: {}\r\n"
      "Content-Length: {}\r\n"
      "Connection: {}\r\n"
      "{}\r\n{}",
      status.code, status.reason, fmt::gmtime(std::time(nullptr)), content_type, body.size(),
      keep_alive ? "keep-alive" : "close", extra_fields,
      asked.method == "HEAD" ? std::string_view() : body);
}

}  // namespace http_service
