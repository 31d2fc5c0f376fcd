#include "request_parser.hpp"

// Beast 1.81 asserts on valid input: an empty chunked body that arrives in pieces.
#define BOOST_DISABLE_ASSERTS
#include <boost/beast/http/basic_parser.hpp>
#include <boost/version.hpp>
#include <fmt/core.h>

#include <cstdint>
#include <string_view>

#include "header_fields.hpp"
#include "request_line.hpp"
#include "syntax.hpp"

namespace http_service {

namespace beast = boost::beast;
namespace http = boost::beast::http;

namespace {

/// Whether the chunk header at the front of `input` ends inside a quoted string.
bool has_unclosed_quote(std::string_view input) {
  const std::size_t end = input.find("\r\n", 1);  // The previous chunk's CRLF may come first.
  if (end == std::string_view::npos) return false;
  bool quoted = false;
  for (std::size_t i = 0; i < end; ++i) {
    if (input[i] == '"') quoted = !quoted;
    if (input[i] == '\\') ++i;
  }
  return quoted;
}

}  // namespace

class request_parser::beast_parser final : public http::basic_parser<true> {
 public:
  beast_parser(request& into, size_limits limits) : request_(into), limits_(limits) {
    // Beast gets a stand-in for the request line, on which nothing that it is used for depends.
    parse("POST / HTTP/1.1\r\n");
    header_limit(static_cast<std::uint32_t>(limits.header));
    body_limit(limits.body);
  }

  /// The number of bytes that it used; zero if it needs more.
  std::size_t step(std::string_view input) {
    if (header_size_ == 0) return step_over_request_line(input);
    // Beast's limit holds for each call, and not for the whole header, a chunk's or the trailer.
    const std::size_t room = limits_.header - (is_header_done() ? 0 : header_size_);
    const std::string_view offered = input.substr(0, room);
    const std::size_t used = parse(offered);
    if (used == 0) check_incomplete(offered, room);
    if (!is_header_done()) header_size_ += used;
    return used;
  }

 private:
  using text = beast::string_view;
  using error_code = beast::error_code;

  std::size_t step_over_request_line(std::string_view input) {
    if (!begins_request(input)) return 0;
    const std::size_t skipped = empty_lines_size(input);
    header_size_ = parse_request_line(input.substr(skipped), limits_.header, request_);
    return header_size_ == 0 ? 0 : skipped + header_size_;
  }

  /// Refuses what Beast would go on waiting with, though no more input can mend it.
  void check_incomplete(std::string_view offered, std::size_t room) const {
    check_line_ends(offered);
    if (is_header_done() && !in_trailer_ && has_unclosed_quote(offered)) {
      throw refusal(bad_request, "a chunk extension has an unclosed quote");
    }
    if (offered.size() == room) throw too_large_header();
  }

  std::size_t parse(std::string_view input) {
    error_code error;
    const std::size_t used = put(boost::asio::buffer(input.data(), input.size()), error);
    if (!error || error == http::error::need_more) return used;
    if (error == http::error::header_limit) throw too_large_header();
    if (error == http::error::body_limit) {
      throw refusal(content_too_large, fmt::format("the body is over {} bytes", limits_.body));
    }
    throw refusal(bad_request, "malformed request: " + error.message());
  }

  [[nodiscard]] refusal too_large_header() const {
    return {header_too_large, fmt::format("the header is over {} bytes", limits_.header)};
  }

  void on_field_impl(http::field /*known*/, text name, text value, error_code& /*error*/) override {
    if (!is_header_done()) fields_.add(name, value);  // Trailer fields are discarded.
  }

#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(http::field, text, text, error_code&) override {}
#endif

  void on_header_impl(error_code& /*error*/) override { fields_.apply_to(request_); }

  void on_chunk_header_impl(std::uint64_t size, text extensions, error_code&) override {
    in_trailer_ = size == 0;
    check_line_ends(extensions);  // Beast lets a quoted LF pass, at which a proxy may end the line.
    extensions_size_ += extensions.size();
    if (extensions_size_ > limits_.header) throw too_large_header();
  }

  /// Growing would copy megabytes in one step. The length is within the limit by now, and pages
  /// that nothing has arrived for take no memory.
  void on_body_init_impl(const boost::optional<std::uint64_t>& length, error_code&) override {
    request_.body.reserve(length.value_or(0));
  }

  std::size_t on_body_impl(text bytes, error_code& /*error*/) override {
    request_.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, text bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }

  void on_request_impl(http::verb, text, text, int, error_code&) override {}
  void on_response_impl(int, text, int, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  request& request_;
  size_limits limits_;
  header_fields fields_;
  bool in_trailer_ = false;
  std::size_t header_size_ = 0;
  std::size_t extensions_size_ = 0;
};

request_parser::request_parser(request& into, size_limits limits)
    : parser_(std::make_unique<beast_parser>(into, limits)) {}

request_parser::~request_parser() = default;

bool request_parser::consume(std::string& input) {
  std::string_view rest = input;
  while (!parser_->is_done() && !rest.empty()) {
    const std::size_t used = parser_->step(rest);
    if (used == 0) break;
    rest.remove_prefix(used);
  }
  input.erase(0, input.size() - rest.size());
  return parser_->is_done();
}

}  // namespace http_service
