#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace http_service {

struct request {
  /// That of the connection, which a target in absolute-form must have too.
  std::string_view scheme = "http";
  std::string method;
  /// As it was sent.
  std::string target;
  /// See `parse_target`.
  std::string path;
  std::string body;
  bool is_http_1_0 = false;
  bool keep_alive = false;
  /// The client waits for `100 Continue` before it sends the body.
  bool expects_continue = false;
  /// The body has a content coding, such as gzip.
  bool is_body_encoded = false;
};

struct status {
  int code;
  std::string_view reason;
};

inline constexpr status ok{200, "OK"};
inline constexpr status bad_request{400, "Bad Request"};
inline constexpr status not_found{404, "Not Found"};
inline constexpr status method_not_allowed{405, "Method Not Allowed"};
inline constexpr status request_timeout{408, "Request Timeout"};
inline constexpr status content_too_large{413, "Content Too Large"};
inline constexpr status uri_too_long{414, "URI Too Long"};
inline constexpr status unsupported_media_type{415, "Unsupported Media Type"};
inline constexpr status expectation_failed{417, "Expectation Failed"};
inline constexpr status misdirected_request{421, "Misdirected Request"};
inline constexpr status header_too_large{431, "Request Header Fields Too Large"};
inline constexpr status not_implemented{501, "Not Implemented"};
inline constexpr status service_unavailable{503, "Service Unavailable"};
inline constexpr status version_not_supported{505, "HTTP Version Not Supported"};

struct response {
  http_service::status status = ok;
  std::string body{};
  std::string_view content_type = "text/plain; charset=utf-8";
  /// Whole lines, which never hold text from the client.
  std::string extra_fields{};

  /// The bytes to send in answer to `asked`.
  [[nodiscard]] std::string serialize(const request& asked, bool keep_alive) const;
};

/// A request that cannot be read to its end, so that no other can follow it.
class refusal : public std::runtime_error {
 public:
  refusal(status answer, const std::string& cause) : runtime_error(cause), status_(answer) {}

  [[nodiscard]] response answer() const { return {status_, what() + std::string("\n")}; }

 private:
  status status_;
};

}  // namespace http_service
