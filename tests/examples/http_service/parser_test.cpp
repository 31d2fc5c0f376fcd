#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "http_service/request_parser.hpp"

namespace weft::testing::parser_tests {
namespace {

using namespace std::string_literals;

constexpr http_service::size_limits limits{.header = 100, .body = 10};
const std::string chunked = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";

/// The body and then what is left over, or the status of the refusal.
std::string parse_in_pieces(std::string_view bytes, std::size_t piece_size) {
  http_service::request parsed;
  http_service::request_parser parser(parsed, limits);
  std::string input;
  try {
    while (!bytes.empty()) {
      const std::string_view piece = bytes.substr(0, piece_size);
      bytes.remove_prefix(piece.size());
      input += piece;
      if (parser.consume(input)) return parsed.body + '|' + input.append(bytes);
    }
  } catch (const http_service::refusal& refused) {
    return std::to_string(refused.answer().status.code);
  }
  return "unfinished";
}

void expect_however_it_is_cut(const std::string& bytes, const std::string& outcome) {
  for (std::size_t size = 1; size <= bytes.size(); ++size) {
    ASSERT_EQ(parse_in_pieces(bytes, size), outcome) << "in pieces of " << size << ": " << bytes;
  }
}

std::string header_of_size(std::size_t size) {
  std::string text = "GET / HTTP/1.1\r\nA: b\r\nC: d\r\nE: ";
  text.resize(size - 4, 'f');
  return text + "\r\n\r\n";
}

TEST(HttpParser, ARequestEndsWhereTheNextBegins) {
  expect_however_it_is_cut("\r\nGET / HTTP/1.1\r\n\r\nGET", "|GET");
  expect_however_it_is_cut("POST / HTTP/1.1\r\nContent-Length: 3\r\n\r\nabcGET", "abc|GET");
  expect_however_it_is_cut(chunked + "2;x=y\r\nab\r\n1\r\nc\r\n0\r\nA: b\r\n\r\nGET", "abc|GET");
  expect_however_it_is_cut(chunked + "0\r\n\r\nGET", "|GET");
}

TEST(HttpParser, TheHeaderLimitIsExact) {
  expect_however_it_is_cut(header_of_size(100), "|");
  expect_however_it_is_cut(header_of_size(101), "431");
}

TEST(HttpParser, TheBodyLimitIsExact) {
  expect_however_it_is_cut("POST / HTTP/1.1\r\nContent-Length: 10\r\n\r\n0123456789",
                           "0123456789|");
  expect_however_it_is_cut("POST / HTTP/1.1\r\nContent-Length: 11\r\n\r\n", "413");
  expect_however_it_is_cut(chunked + "5\r\n01234\r\n6\r\n", "413");
}

TEST(HttpParser, AnEndlessChunkHeaderOrTrailerIsRefused) {
  expect_however_it_is_cut(chunked + "1;" + std::string(100, 'x'), "431");
  expect_however_it_is_cut(chunked + "0\r\nA: " + std::string(100, 'x'), "431");
}

TEST(HttpParser, ABodyOfDoubtfulLengthIsRefused) {
  for (const char* fields :
       {"Content-Length: -1", "Content-Length: 1\r\nContent-Length: 2",
        "Content-Length: 1\r\nTransfer-Encoding: chunked", "Transfer-Encoding: gzip"}) {
    expect_however_it_is_cut("POST / HTTP/1.1\r\n"s + fields + "\r\n\r\n", "400");
  }
}

TEST(HttpParser, AnUnknownExpectationIsRefused) {
  expect_however_it_is_cut("GET / HTTP/1.1\r\nExpect: miracles\r\n\r\n", "417");
}

}  // namespace
}  // namespace weft::testing::parser_tests
