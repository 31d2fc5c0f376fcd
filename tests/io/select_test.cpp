// Streams in a select and in when_any: sharing turns with a busy channel, and errors.

#include <array>
#include <cstddef>
#include <fstream>
#include <string>

#include "io_support.hpp"

namespace weft::testing::io_tests::selects {
namespace {

/// Gives the size that was read, which is zero if the channel alone had its turn.
using read_race = task<std::size_t> (*)(stream&, mutable_buffer, channel<int>&);

task<std::size_t> read_by_select(stream& source, mutable_buffer room, channel<int>& rival) {
  const auto chosen = co_await select(rival.receive(), source.read_some(room));
  co_return chosen.index() == 1 ? std::get<1>(chosen) : 0;
}

task<std::size_t> read_by_when_any(stream& source, mutable_buffer room, channel<int>& rival) {
  const auto [message, size] = co_await when_any(rival.receive(), source.read_some(room));
  co_return size.value_or(0);
}

/// Reads `expected` a byte at a time beside a channel that is never empty. With 200 bytes, chance
/// leaves these bounds less than once in 10^12 runs.
task<> expect_fair_turns(read_race race, stream& source, std::string expected) {
  const std::size_t most_messages = 3 * expected.size();
  channel<int> busy(1);
  std::size_t messages = 0;
  std::string text;
  std::string room(1, '\0');
  while (text.size() < expected.size() && messages < most_messages) {
    if (busy.try_send(0)) ++messages;
    const std::size_t size = co_await race(source, room, busy);
    text.append(room, 0, size);
  }
  EXPECT_EQ(text, expected);
  EXPECT_GT(messages, expected.size() / 3);
}

IO_TEST(SelectStream, AReadySocketAndABusyChannelShareTheTurns) {
  const std::string text = pattern(200);
  auto ends = unix_stream::pair();
  for (const read_race race : {&read_by_select, &read_by_when_any}) {
    SCOPED_TRACE(race == &read_by_select ? "select" : "when_any");
    // After a short read, a lone reader would wait for the next poll before it tries again.
    co_await ends.second.write_all("x");
    std::array<char, 2> room{};
    const std::size_t size = co_await ends.first.read_some(room);
    EXPECT_EQ(size, 1);
    co_await ends.second.write_all(text);
    co_await expect_fair_turns(race, ends.first, text);
  }
}

IO_TEST(SelectStream, AFileIsAlwaysReadyAndKeepsItsPositionWhenItLoses) {
  const scratch_folder folder;
  const std::filesystem::path path = folder / "text";
  std::string text;
  for (int i = 0; i < 200; ++i) text.push_back(static_cast<char>('a' + (i % 26)));
  std::ofstream(path) << text << "rest";
  file source = co_await file::open(path);
  co_await expect_fair_turns(&read_by_select, source, text);

  channel<int> idle(0);
  std::string room(16, '\0');
  const std::size_t size = co_await read_by_select(source, room, idle);
  EXPECT_EQ(room.substr(0, size), "rest");
}

IO_TEST(SelectStream, ThrowsWhenTheConnectionIsResetOrClosedDuringTheWait) {
  channel<int> idle(0);
  std::array<char, 1> room{};
  connection ends = co_await connect_on_loopback();
  const auto reset = [&]() -> task<> {
    ends.client.abort();
    co_return;
  };
  failure seen = co_await failure_when(read_by_select(ends.server, room, idle), reset());
  EXPECT_EQ(seen.code, std::errc::connection_reset);

  ends = co_await connect_on_loopback();
  seen = co_await failure_when(read_by_select(ends.server, room, idle), ends.server.close());
  EXPECT_EQ(seen.code, std::errc::bad_file_descriptor);
  EXPECT_THAT(seen.what, HasSubstr("closed on this side"));
}

IO_TEST(SelectStream, ALoserThatWasResetKeepsItsErrorForTheNextRead) {
  channel<int> rival(1);
  std::array<char, 1> room{};
  connection ends = co_await connect_on_loopback();
  const auto reset_and_win = [&]() -> task<> {
    ends.client.abort();
    EXPECT_TRUE(rival.try_send(0));
    co_return;
  };
  failure seen = co_await failure_when(read_by_select(ends.server, room, rival), reset_and_win());
  EXPECT_EQ(seen.kind, failure::none);
  seen = co_await failure_of(read_by_select(ends.server, room, rival));
  EXPECT_EQ(seen.code, std::errc::connection_reset);
}

TEST(SelectStream, ShutdownNowEndsOneThatWaits) {
  auto ends = unix_stream::pair();
  channel<int> idle(0);
  std::array<char, 1> room{};
  work_stealing_pool pool({.threads = 1});
  future<std::size_t> waiting = pool.spawn(read_by_select(ends.first, room, idle));
  while (pool.stats().io_in_flight_count == 0) pool.spawn(settle()).get();
  pool.shutdown_now();
  EXPECT_THROW(waiting.get(), cancelled_error);
  ASSERT_TRUE(pool.await_termination(1h));
  EXPECT_EQ(pool.stats().io_in_flight_count, 0);
}

IO_TEST(SelectStream, OnlyIfLeavesOutASocketThatIsClosedOrEmpty) {
  std::array<char, 1> room{};
  const auto read_or_sleep = [&](stream& source, bool enabled) -> task<> {
    const auto chosen =
        co_await select_biased(only_if(enabled, source.read_some(room)), sleep_for(1ns));
    EXPECT_EQ(chosen.index(), 1);
  };
  auto ends = unix_stream::pair();
  co_await ends.first.close();
  ends.second = unix_stream();
  for (stream* const source : {&ends.first, &ends.second}) {
    co_await read_or_sleep(*source, false);
    const failure seen = co_await failure_of(read_or_sleep(*source, true));
    EXPECT_EQ(seen.code, std::errc::bad_file_descriptor);
  }
}

}  // namespace
}  // namespace weft::testing::io_tests::selects
