#include <optional>
#include <random>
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

/// What `read_until` should make of `text`, by the plainest means.
lines split_plainly(std::string_view text, std::string_view delimiter, std::size_t limit) {
  lines found;
  for (std::size_t end = 0; (end = text.find(delimiter)) != std::string_view::npos;) {
    if (end > limit) break;
    found.emplace_back(text.substr(0, end));
    text.remove_prefix(end + delimiter.size());
  }
  found.emplace_back(text);  // A failure consumes nothing.
  return found;
}

task<lines> split_by_reader(buffered_reader& reader, std::string_view delimiter, int limit) {
  lines found;
  try {
    for (;;) {
      std::optional<std::string> record = co_await reader.read_until(delimiter, limit);
      if (!record.has_value()) break;
      found.push_back(*record);
    }
  } catch (const transfer_error& error) {
    EXPECT_THAT(error.code(), ::testing::AnyOf(errc::limit_exceeded, errc::end_of_stream));
  }
  std::string rest = co_await reader.read_to_end(1000);
  found.push_back(std::move(rest));
  co_return found;
}

IO_TEST(ReadUntil, AgreesWithAPlainSplitHoweverTheBytesArrive) {
  for (unsigned seed = 1; seed <= 300; ++seed) {
    std::minstd_rand random(seed);
    const auto letters = [&](std::size_t size) {
      std::string text;
      while (text.size() < size) text += random() % 2 == 0 ? 'a' : 'b';
      return text;
    };
    const std::string text = letters(random() % 60);
    const std::string delimiter = letters(1 + (random() % 4));
    const auto limit = static_cast<int>(random() % 16);
    auto ends = memory_stream::pair({.max_read_size = 1 + (seed % 5)});
    co_await ends.first.write_all(text);
    co_await ends.first.close();
    buffered_reader reader(ends.second);
    const lines found = co_await split_by_reader(reader, delimiter, limit);
    EXPECT_EQ(found, split_plainly(text, delimiter, static_cast<std::size_t>(limit))) << seed;
  }
}

IO_TEST(ReadUntil, RefusesWithoutWaitingAndTellsAnEndInsideARecordFromAClean) {
  auto ends = memory_stream::pair();
  buffered_reader reader(ends.second);
  EXPECT_THROW(static_cast<void>(reader.read_until("", 1)), std::invalid_argument);
  EXPECT_THROW(static_cast<void>(reader.read_until("x", -1)), std::invalid_argument);
  co_await ends.first.write_all("1234");
  const failure over = co_await failure_of(reader.read_until("\r\n\r\n", 3));
  EXPECT_EQ(over.code, errc::limit_exceeded);
  EXPECT_THAT(over.what, HasSubstr("the limit is 3"));
  co_await ends.first.close();
  const failure cut = co_await failure_of(reader.read_until("\r\n\r\n", 4));
  EXPECT_EQ(cut.code, errc::end_of_stream);
  const std::optional<std::string> last = co_await reader.read_until("4", 3);
  const std::optional<std::string> none = co_await reader.read_until("4", 3);
  EXPECT_EQ(last, "123");
  EXPECT_EQ(none, std::nullopt);
}

IO_TEST(ReadToEnd, TheLimitIsExactAndNeitherItNorATimeoutConsumesAnything) {
  auto ends = memory_stream::pair();
  const std::string bytes = pattern(10'000);
  co_await ends.first.write_all(bytes);
  buffered_reader reader(ends.second);
  const failure over = co_await failure_of(reader.read_to_end(9'999));
  EXPECT_EQ(over.code, errc::limit_exceeded);
  const failure late = co_await failure_of(with_timeout(reader.read_to_end(10'000), 1ms));
  EXPECT_EQ(late.kind, failure::timeout);
  co_await ends.first.close();
  const std::string all = co_await reader.read_to_end(10'000);
  const std::string nothing = co_await reader.read_to_end(0);
  EXPECT_TRUE(all == bytes);
  EXPECT_EQ(nothing, "");
}

}  // namespace
}  // namespace weft::testing::io_tests::readers
