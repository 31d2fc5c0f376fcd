#include <fcntl.h>

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "io_support.hpp"

namespace weft::testing::io_tests::streams {
namespace {

static_assert(std::convertible_to<std::vector<std::byte>&, mutable_buffer>);
static_assert(std::convertible_to<std::span<char>, mutable_buffer>);
static_assert(!std::convertible_to<const std::string&, mutable_buffer>);
static_assert(!std::convertible_to<std::string, mutable_buffer>);
static_assert(!std::convertible_to<const char*, const_buffer>);
static_assert(!std::convertible_to<std::vector<int>&, const_buffer>);

constexpr std::size_t more_than_fits = 4'000'000;

task<connection> narrow_connection() {
  connection ends = co_await connect_on_loopback();
  ends.client.set_send_buffer_size(65'536);
  co_return ends;
}

TEST(Buffer, OnlyALiteralLosesItsNul) {
  char raw[4] = {'a', 'b', 'c', '\0'};  // NOLINT(modernize-avoid-c-arrays)
  EXPECT_EQ(const_buffer("OK").bytes().size(), 2U);
  EXPECT_EQ(const_buffer("").bytes().size(), 0U);
  EXPECT_EQ(const_buffer(raw).bytes().size(), 4U);
}

IO_TEST(Stream, ALargeWriteArrivesWholeAndInOrder) {
  connection ends = co_await narrow_connection();
  const std::string sent = pattern(more_than_fits);
  auto both = co_await when_all(read_to_end(ends.server), write_and_close(ends.client, sent));
  EXPECT_TRUE(std::get<0>(both) == sent);
}

IO_TEST(Stream, AGatheredWriteTakesAnyNumberOfPiecesAndEmptyOnes) {
  connection ends = co_await narrow_connection();
  const std::string sent = pattern(std::size_t{3000} * 701);
  std::vector<const_buffer> pieces;
  for (std::size_t at = 0; at < sent.size(); at += 701) {
    pieces.emplace_back();
    pieces.emplace_back(std::string_view(sent).substr(at, 701));
  }
  auto both = co_await when_all(read_text(ends.server, sent.size()), ends.client.write_all(pieces));
  EXPECT_TRUE(std::get<0>(both) == sent);

  const std::string body = "body";
  co_await ends.client.write_all("head ", body, "");
  co_await ends.client.close();
  const std::string rest = co_await read_to_end(ends.server);
  EXPECT_EQ(rest, "head body");
}

IO_TEST(Stream, AnEmptyBufferDoesNotWait) {
  auto ends = unix_stream::pair();
  std::string nothing;
  const std::size_t read = co_await ends.first.read_some(nothing);
  const std::size_t written = co_await ends.first.write_some(nothing);
  co_await ends.first.read_exactly(nothing);
  co_await ends.first.write_all(nothing);
  EXPECT_EQ(read + written, 0U);
}

IO_TEST(Stream, AnEarlyEndSaysHowMuchWasRead) {
  auto ends = unix_stream::pair();
  co_await write_and_close(ends.first, "abc");
  const failure seen = co_await failure_of(read_text(ends.second, 5));
  EXPECT_EQ(seen.code, errc::end_of_stream);
  EXPECT_EQ(seen.bytes, 3U);
}

TEST(Stream, ATimedOutReadSaysHowFarItGotAndLosesNothing) {
  test_executor executor;
  auto ends = unix_stream::pair();
  executor.block_on(ends.first.write_all("abc"));
  std::string room(5, '-');
  const failure seen =
      executor.block_on(failure_of(with_timeout(ends.second.read_exactly(room), 1s)));
  EXPECT_EQ(seen.kind, failure::timeout);
  EXPECT_EQ(seen.bytes, 3U);
  EXPECT_EQ(room, "abc--");
  executor.block_on(ends.first.write_all("de"));
  EXPECT_EQ(executor.block_on(read_text(ends.second, 2)), "de");
}

IO_TEST(Stream, ATimedOutWriteSaysExactlyHowMuchWasSent) {
  connection ends = co_await narrow_connection();
  const std::string sent = pattern(more_than_fits);
  const failure seen = co_await failure_of(with_timeout(ends.client.write_all(sent), 10ms));
  EXPECT_EQ(seen.kind, failure::timeout);
  ends.client.shutdown_write();
  const std::string received = co_await read_to_end(ends.server);
  EXPECT_EQ(received.size(), seen.bytes);
}

IO_TEST(Stream, AResetDuringWriteAllSaysHowMuchWasSentAndRaisesNoSignal) {
  connection ends = co_await narrow_connection();
  const std::string sent = pattern(more_than_fits);
  const auto reset = [&]() -> task<> {
    static_cast<void>(co_await read_text(ends.server, 1000));
    ends.server.abort();
  };
  const failure seen = co_await failure_when(ends.client.write_all(sent), reset());
  EXPECT_EQ(seen.code, std::errc::connection_reset);
  EXPECT_GE(seen.bytes, 1000U);
  EXPECT_LT(seen.bytes, sent.size());
  EXPECT_THAT(seen.what, HasSubstr("write " + ends.client.remote_endpoint().to_string()));
  const failure again = co_await failure_of(ends.client.write_all("a", "b"));
  EXPECT_EQ(again.code, std::errc::broken_pipe);
}

IO_TEST(Stream, ASecondReaderIsRefusedButAWriterIsNot) {
  auto ends = unix_stream::pair();
  const auto intrude = [&]() -> task<> {
    const failure seen = co_await failure_of(read_text(ends.first, 1));
    EXPECT_EQ(seen.kind, failure::logic);
    EXPECT_THAT(seen.what, HasSubstr("another task is reading"));
    co_await ends.first.write_all("w");
    co_await ends.second.write_all("r");
  };
  const failure seen = co_await failure_when(read_text(ends.first, 1), intrude());
  EXPECT_EQ(seen.kind, failure::none);
}

IO_TEST(Stream, ASecondWriterCannotCutIntoWriteAll) {
  auto ends = unix_stream::pair();
  const std::string sent = pattern(more_than_fits);
  const auto intrude = [&]() -> task<> {
    const failure seen = co_await failure_of(ends.first.write_some("!"));
    EXPECT_EQ(seen.kind, failure::logic);
    const std::string received = co_await read_text(ends.second, sent.size());
    EXPECT_TRUE(received == sent);
  };
  const failure seen = co_await failure_when(ends.first.write_all(sent), intrude());
  EXPECT_EQ(seen.kind, failure::none);
}

IO_TEST(Close, AbortsAPendingReadAndThePeerSeesTheEnd) {
  connection ends = co_await connect_on_loopback();
  const int fd = ends.server.native_handle();
  const auto close = [&]() -> task<> {
    co_await ends.server.close();
    EXPECT_EQ(::fcntl(fd, F_GETFD), -1);
  };
  const failure seen = co_await failure_when(read_text(ends.server, 1), close());
  EXPECT_EQ(seen.code, std::errc::bad_file_descriptor);
  EXPECT_THAT(seen.what, HasSubstr("closed on this side"));
  EXPECT_FALSE(ends.server.is_open());
  EXPECT_EQ(ends.server.native_handle(), -1);
  const std::string rest = co_await read_to_end(ends.client);
  EXPECT_EQ(rest, "");
  co_await ends.server.close();
}

IO_TEST(Close, DestroyingAStreamAbortsItsWrite) {
  auto ends = unix_stream::pair();
  const std::string sent = pattern(more_than_fits);
  const auto destroy = [&]() -> task<> {
    ends.first = unix_stream();
    co_return;
  };
  const failure seen = co_await failure_when(ends.first.write_all(sent), destroy());
  EXPECT_EQ(seen.code, std::errc::bad_file_descriptor);
  const std::string received = co_await read_to_end(ends.second);
  EXPECT_EQ(received.size(), seen.bytes);
}

IO_TEST(Close, WaitsForNoUnstartedTaskWhichThenMissesTheRecycledNumber) {
  auto ends = unix_stream::pair();
  const int fd = ends.first.native_handle();
  task<> late = ends.first.write_all("stale");
  co_await ends.first.close();
  auto next = unix_stream::pair();
  EXPECT_EQ(next.first.native_handle(), fd);
  const failure seen = co_await failure_of(std::move(late));
  EXPECT_EQ(seen.code, std::errc::bad_file_descriptor);
  next.first.shutdown_write();
  const std::string received = co_await read_to_end(next.second);
  EXPECT_EQ(received, "");
}

IO_TEST(Close, WorksInACancelledTask) {
  auto ends = unix_stream::pair();
  std::stop_source stopped;
  stopped.request_stop();
  co_await with_stop_token(ends.first.close(), stopped.get_token());
  const std::string rest = co_await read_to_end(ends.second);
  EXPECT_EQ(rest, "");
}

IO_TEST(Stream, ATaskFollowsAMoveAndTheEmptyHandleSaysSo) {
  auto ends = unix_stream::pair();
  task<> writing = ends.first.write_all("OK");
  const unix_stream moved = std::move(ends.first);
  co_await writing;
  const std::string received = co_await read_text(ends.second, 2);
  EXPECT_EQ(received, "OK");
  const failure seen = co_await failure_of(ends.first.write_all("OK"));
  EXPECT_THAT(seen.what, HasSubstr("moved from"));
}

}  // namespace
}  // namespace weft::testing::io_tests::streams
