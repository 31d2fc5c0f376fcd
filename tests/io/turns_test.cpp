// I/O that is ready gets its turn, and I/O that is always ready lets others have theirs.

#include <poll.h>

#include <array>
#include <functional>
#include <vector>

#include "io_support.hpp"
#include "support/sample_tasks.hpp"
#include "support/turn_counter.hpp"

namespace weft::testing::io_tests::turns {
namespace {

task<> repeat(std::function<task<>()> call) {
  for (;;) co_await call();
}

TEST(IoTurns, ATimeoutEndsALoopOfCallsThatHaveNothingToDo) {
  std::pair<descriptor, descriptor> ends = descriptor::pipe();
  buffered_reader reader(ends.first);
  tcp_stream empty;
  const std::vector<std::function<task<>()>> calls{
      [&] { return ends.first.read_exactly({}); },
      [&] { return awaiting(ends.first.read_some({})); },
      [&] { return ends.second.write_all(const_buffer()); },
      [&] { return awaiting(ends.second.write_some({})); },
      [&] { return ends.second.wait_writable(); },
      [&] { return reader.read_exactly({}); },
      [&] { return awaiting(as_result(empty.write_all("fails at once"))); },
      [] { return awaiting(resolve("127.0.0.1", 1)); },
  };
  work_stealing_pool pool({.threads = 1});
  for (const auto& call : calls) {
    EXPECT_EQ(pool.spawn(outcome_of(with_timeout(repeat(call), 1ms))).get(), "timed out");
  }
}

TEST(IoTurns, ServeTakesAWholeBacklogInAFewRounds) {
  constexpr int clients = 100;
  const scratch_folder folder;
  unix_listener listener = unix_listener::bind(folder / "socket");
  std::vector<unix_stream> waiting(clients);
  for (unix_stream& each : waiting) each = sync_wait(unix_stream::connect(folder / "socket"));

  int greeted = 0;
  const auto greet = [&](unix_stream /*peer*/) -> task<> {
    ++greeted;
    co_return;
  };
  // Each of its steps outlasts a time slice, so it takes one between any two turns of another task.
  turn_counter turns;
  const auto count_rounds = [&]() -> task<int> {
    int rounds = 0;
    while (greeted < clients) {
      ++rounds;
      turns.step();
      co_await yield();
    }
    co_return rounds;
  };
  work_stealing_pool pool({.threads = 1});
  const auto [served, rounds] = pool.spawn(when_any(serve(listener, greet), count_rounds())).get();
  // serve passes a dozen waits on its way, and on a slow machine each may end its turn.
  EXPECT_LE(rounds, 25);
}

/// The sibling holds the only thread until the bytes have come, so a send that waits for the next
/// poll shows as a hang.
IO_TEST(IoTurns, ASendDoesNotWaitBehindASiblingThatComputes) {
  connection link = co_await connect_on_loopback();
  udp_socket datagrams = udp_socket::bind("127.0.0.1", 0);
  const auto block_until_readable = [](int fd) -> task<> {
    pollfd watched{.fd = fd, .events = POLLIN, .revents = 0};
    while (::poll(&watched, 1, -1) != 1) EXPECT_EQ(errno, EINTR);
    EXPECT_EQ(watched.revents, POLLIN);
    co_return;
  };
  co_await when_all(link.server.write_all("reply"),
                    block_until_readable(link.client.native_handle()));
  co_await when_all(datagrams.send_to("reply", datagrams.local_endpoint()),
                    block_until_readable(datagrams.native_handle()));
}

}  // namespace
}  // namespace weft::testing::io_tests::turns
