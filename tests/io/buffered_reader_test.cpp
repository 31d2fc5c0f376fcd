#include <optional>
#include <vector>

#include "io_support.hpp"

namespace weft::testing::io_tests::readers {
namespace {

using lines = std::vector<std::string>;

task<lines> all_lines(buffered_reader& reader) {
  lines found;
  for (;;) {
    std::optional<std::string> line = co_await reader.read_line();
    if (!line.has_value()) co_return found;
    found.push_back(*line);
  }
}

task<lines> lines_of(std::string text, std::int64_t limit) {
  auto ends = unix_stream::pair();
  buffered_reader reader(ends.second, {.max_line_length = limit});
  auto both = co_await when_all(all_lines(reader), write_and_close(ends.first, text));
  co_return std::get<0>(both);
}

IO_TEST(ReadLine, StripsEitherEndingAndGivesALastLineWithoutOne) {
  const lines found = co_await lines_of("a\nb\r\n\nc\rd\nlast", 10);
  EXPECT_EQ(found, (lines{"a", "b", "", "c\rd", "last"}));
}

IO_TEST(ReadLine, TheLimitIsExactWhereverTheBufferEnds) {
  for (const std::size_t limit : std::vector<std::size_t>{1, 4094, 4095, 4096, 20'000}) {
    const std::string longest(limit, 'x');
    const auto as_option = static_cast<std::int64_t>(limit);
    std::string text = longest;
    text.append("\r\n").append(longest).append("\n").append(longest);
    const lines found = co_await lines_of(text, as_option);
    EXPECT_TRUE(found == lines(3, longest)) << limit;
    const failure seen = co_await failure_of(lines_of(longest + "x\n", as_option));
    EXPECT_EQ(seen.code, errc::line_too_long) << limit;
  }
}

IO_TEST(ReadLine, RefusesALongLineWithoutWaitingForItsEnd) {
  auto ends = unix_stream::pair();
  EXPECT_THROW(buffered_reader(ends.second, {.max_line_length = 0}), std::invalid_argument);
  buffered_reader reader(ends.second, {.max_line_length = 8});
  co_await ends.first.write_all("123456789");
  const failure seen = co_await failure_of(reader.read_line());
  EXPECT_EQ(seen.code, errc::line_too_long);
  EXPECT_THAT(seen.what, HasSubstr("max_line_length is 8"));
}

IO_TEST(ReadLine, ATimeoutKeepsThePartThatHasCome) {
  auto ends = unix_stream::pair();
  buffered_reader reader(ends.second);
  co_await ends.first.write_all("half");
  const failure seen = co_await failure_of(with_timeout(reader.read_line(), 1ms));
  EXPECT_EQ(seen.kind, failure::timeout);
  co_await ends.first.write_all(" and half\n");
  const std::optional<std::string> line = co_await reader.read_line();
  EXPECT_EQ(line, "half and half");
}

IO_TEST(BufferedReader, BytesFollowLinesWithoutAGap) {
  auto ends = unix_stream::pair();
  const std::string body = pattern(20'000);
  co_await ends.first.write_all("header\n", body, "rest");
  co_await ends.first.close();
  buffered_reader reader(ends.second);
  const std::optional<std::string> header = co_await reader.read_line();
  EXPECT_EQ(header, "header");
  std::string room(body.size(), '-');
  co_await reader.read_exactly(room);
  EXPECT_TRUE(room == body);
  const std::size_t size = co_await reader.read_some(std::span(room).first(1));
  EXPECT_EQ(room.substr(0, size), "r");
  const failure seen = co_await failure_of(reader.read_exactly(room));
  EXPECT_EQ(seen.code, errc::end_of_stream);
  EXPECT_EQ(seen.bytes, 3U);
}

}  // namespace
}  // namespace weft::testing::io_tests::readers
