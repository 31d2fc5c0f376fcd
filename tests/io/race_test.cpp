// Cancellation against completion, and I/O across threads.

#include <sys/socket.h>

#include <array>
#include <latch>
#include <memory>
#include <optional>
#include <vector>

#include "io_support.hpp"
#include "support/gate.hpp"
#include "support/process.hpp"
#include "support/thread_watch.hpp"

namespace weft::testing::io_tests::races {
namespace {

constexpr int rounds = is_sanitized ? 1000 : 10'000;

/// A yield need not reach the reactor, so without `polls` a fast build would always stop first.
task<> stop_after(int polls, int turns, std::stop_source& source) {
  for (int i = 0; i < polls; ++i) co_await settle();
  for (int i = 0; i < turns; ++i) co_await yield();
  source.request_stop();
}

template <class T>
task<std::optional<T>> unless_cancelled(task<T> operation, std::stop_token token) {
  try {
    co_return co_await with_stop_token(std::move(operation), std::move(token));
  } catch (const cancelled_error&) {
    co_return std::nullopt;
  }
}

/// Runs `operation` against a stop that comes at a different moment in each round, and on two
/// workers often from the other thread. The stop wins round 0 and loses round 1, so that both ends
/// are tested however the system schedules the rest.
template <class T>
task<std::optional<T>> race_with_stop(task<T> operation, int round) {
  std::stop_source source;
  if (round == 0) source.request_stop();
  const std::stop_token token = round == 1 ? std::stop_token() : source.get_token();
  auto both = co_await when_all(unless_cancelled(std::move(operation), token),
                                stop_after(round % 4, round % 7, source));
  if (round < 2) {
    EXPECT_EQ(std::get<0>(both).has_value(), round == 1);
  }
  co_return std::move(std::get<0>(both));
}

/// Half of the rounds on one worker, which has its ring to itself, and half on two.
void run_rounds(task<> (*body)(int count)) {
  const int before = descriptor_count();
  for (const int threads : {1, 2}) {
    work_stealing_pool pool({.threads = threads});
    pool.spawn(body(rounds / 2)).get();
    EXPECT_EQ(pool.stats().io_in_flight_count, 0);
  }
  EXPECT_EQ(descriptor_count(), before);
}

TEST(CancelRace, ReadLosesNoByteAndNoLateCancelHitsTheNextRead) {
  run_rounds([](int count) -> task<> {
    auto ends = unix_stream::pair();
    for (int round = 0; round < count; ++round) {
      const std::string sent(1, static_cast<char>(round));
      std::string room(1, '\0');
      auto both = co_await when_all(race_with_stop(ends.second.read_some(room), round),
                                    ends.first.write_all(sent));
      if (!std::get<0>(both).has_value()) co_await ends.second.read_exactly(room);
      EXPECT_EQ(room, sent);
    }
  });
}

TEST(CancelRace, AcceptLosesNoConnection) {
  run_rounds([](int count) -> task<> {
    const scratch_folder folder;
    const std::filesystem::path path = folder / "socket";
    unix_listener listener = unix_listener::bind(path);
    for (int round = 0; round < count; ++round) {
      auto both =
          co_await when_all(race_with_stop(listener.accept(), round), unix_stream::connect(path));
      std::optional<unix_stream>& accepted = std::get<0>(both);
      if (!accepted.has_value()) accepted = co_await listener.accept();
      EXPECT_EQ(::send(accepted->native_handle(), "x", 1, MSG_NOSIGNAL), 1);  // This round's peer.
    }
  });
}

TEST(CancelRace, OpenLeaksNoDescriptor) {
  run_rounds([](int count) -> task<> {
    for (int round = 0; round < count; ++round) {
      const std::optional<file> opened = co_await race_with_stop(file::open("/dev/null"), round);
      EXPECT_TRUE(!opened.has_value() || opened->is_open());
    }
  });
}

TEST(CloseRace, AReadOnAnotherExecutorGetsItsByteOrTheError) {
  const int before = descriptor_count();
  {
    thread_pool readers({.core_threads = 1});
    work_stealing_pool closers({.threads = 1});
    for (int round = 0; round < rounds / 20; ++round) {
      auto ends = unix_stream::pair();
      future<failure> read = readers.spawn(failure_of(read_text(ends.first, 1)));
      if (round % 2 == 0) ::send(ends.second.native_handle(), "x", 1, 0);
      closers.spawn(ends.first.close()).get();
      const failure seen = read.get();
      if (round % 2 != 0 || seen.kind != failure::none) {
        EXPECT_EQ(seen.code, std::errc::bad_file_descriptor);
      }
    }
  }
  EXPECT_EQ(descriptor_count(), before);
}

// With WEFT_IO_RING_ENTRIES=8, as ctest also runs it, the ring is full throughout.
TEST(FullRing, FiveThousandOperationsHalfOfThemCancelledEachEndOnce) {
  constexpr int count = 5000;
  work_stealing_pool pool({.threads = 1});
  const auto body = []() -> task<> {
    // Any number may wait on a UDP socket, which keeps the descriptors few.
    std::vector<udp_socket> sockets(100);
    for (udp_socket& each : sockets) each = udp_socket::bind("127.0.0.1", 0);
    std::stop_source half;
    std::array<char, 1> room{};
    int received = 0;
    int cancelled = 0;
    latch all_cancelled(count / 2);
    const auto receive = [&](udp_socket& socket, std::stop_token token) -> task<> {
      const auto got = co_await unless_cancelled(socket.receive_from(room), std::move(token));
      ++(got.has_value() ? received : cancelled);
      if (!got.has_value()) all_cancelled.count_down();
    };
    const auto drive = [&](scope& children) -> task<> {
      for (std::size_t i = 0; i < count; ++i) {
        children.spawn(receive(sockets[i / 50], i % 2 == 0 ? half.get_token() : std::stop_token()));
      }
      co_await yield();
      half.request_stop();
      co_await all_cancelled.wait();
      for (udp_socket& each : sockets) {
        for (int i = 0; i < 25; ++i) co_await each.send_to("x", each.local_endpoint());
      }
    };
    co_await with_scope(drive);
    EXPECT_EQ(received, count / 2);
    EXPECT_EQ(cancelled, count / 2);
  };
  pool.submit(body).get();
}

TEST(Executors, AReaderAndAWriterShareAStreamFromDifferentOnes) {
  connection ends = sync_wait(connect_on_loopback());
  const std::string sent = pattern(2'000'000);
  work_stealing_pool stealing({.threads = 2});
  thread_pool blocking({.core_threads = 2});
  future<std::string> at_client = blocking.spawn(read_text(ends.client, sent.size()));
  future<std::string> at_server = stealing.spawn(read_text(ends.server, sent.size()));
  future<> from_client = stealing.spawn(ends.client.write_all(sent));
  blocking.spawn(ends.server.write_all(sent)).get();
  from_client.get();
  EXPECT_TRUE(at_client.get() == sent);
  EXPECT_TRUE(at_server.get() == sent);
}

TEST(Executors, DestroyingOneEndsItsSleepsAndReadsAndLeavesTheSocketUsable) {
  auto ends = unix_stream::pair();
  const auto check = [&](std::unique_ptr<executor> pool) {
    gate waiting;
    const auto wait_for_ever = [&]() -> task<> {
      const auto announce = [&]() -> task<> {
        co_await settle();
        waiting.open();
      };
      co_await when_all(read_text(ends.first, 1), sleep_for(1h), announce());
    };
    future<> pending = pool->submit(wait_for_ever);
    waiting.wait();
    pool.reset();
    EXPECT_THROW(pending.get(), cancelled_error);
  };
  check(std::make_unique<work_stealing_pool>(work_stealing_pool_options{.threads = 1}));
  check(std::make_unique<work_stealing_pool>(work_stealing_pool_options{.threads = 2}));
  check(std::make_unique<thread_pool>());
  sync_wait(ends.second.write_all("x"));
  EXPECT_EQ(sync_wait(read_text(ends.first, 1)), "x");
}

/// Starts a read on this worker and blocks the worker until that read has ended.
task<> block_behind_read(stream& source, gate& blocking, bool is_submitted) {
  gate read_ended;
  const auto read = [&]() -> task<> {
    static_cast<void>(co_await read_text(source, 1));
    read_ended.open();
  };
  const auto block = [&]() -> task<> {
    if (is_submitted) co_await settle();
    blocking.open();
    read_ended.wait();
  };
  co_await when_all(read(), block());
}

TEST(StuckWorker, ItsReadsStillEnd) {
  work_stealing_pool pool({.threads = 2, .stall_threshold = 0s});
  auto ends = unix_stream::pair();
  for (int round = 0; round < 20; ++round) {
    gate blocking;
    future<> stuck = pool.spawn(block_behind_read(ends.first, blocking, round % 2 == 0));
    blocking.wait();
    ::send(ends.second.native_handle(), "x", 1, 0);
    ASSERT_TRUE(stuck.wait_for(1h));
    stuck.get();
  }
}

TEST(StuckWorker, AReadThatItBeginsWhileTheWatchdogIsParkedStillEnds) {
  const thread_watch threads;
  work_stealing_pool pool({.threads = 2, .stall_threshold = 0s});
  auto ends = unix_stream::pair();
  // With no thief, the worker that begins the read goes straight on to block.
  gate other_worker_held;
  pool.execute([&](const std::stop_token& token) {
    other_worker_held.open();
    gate().wait(token);
  });
  other_worker_held.wait();
  const auto read = [&]() -> task<> {
    EXPECT_THAT(threads.wait_until_blocked(), ::testing::Each(time_point::max()));
    const std::string text = co_await read_text(ends.first, 1);
    EXPECT_EQ(text, "x");
  };
  const auto block = [&]() -> task<> {
    ::send(ends.second.native_handle(), "x", 1, 0);
    while (pool.stats().io_in_flight_count > 0) std::this_thread::yield();
    co_return;
  };
  pool.spawn(when_all(read(), block())).get();
}

TEST(StuckWorker, TheRestOfItsBatchOfCompletionsStillRuns) {
  work_stealing_pool pool({.threads = 2, .stall_threshold = 0s});
  auto ends = unix_stream::pair();
  std::latch both_woken(2);
  const auto meet_when_readable = [&]() -> task<> {
    co_await wait_readable(ends.first.native_handle());
    both_woken.arrive_and_wait();
  };
  // With no thief, both waits begin on one worker, and one event ends them together.
  gate other_worker_held;
  gate release;
  pool.execute([&] {
    other_worker_held.open();
    release.wait();
  });
  other_worker_held.wait();
  future<> first = pool.spawn(meet_when_readable());
  future<> second = pool.spawn(meet_when_readable());
  while (pool.stats().io_in_flight_count < 2) std::this_thread::yield();
  release.open();
  while (pool.stats().completed_task_count < 1) std::this_thread::yield();
  wait_until_other_threads_sleep();

  ::send(ends.second.native_handle(), "x", 1, 0);
  first.get();
  second.get();
}

TEST(Waiting, HoldsNoThreadEvenForAWriteToAPeerThatHasHalfClosed) {
  constexpr std::size_t count = 100;
  std::vector<connection> all;
  all.reserve(count);
  test_executor executor;
  for (std::size_t i = 0; i < count; ++i) all.push_back(executor.block_on(connect_on_loopback()));
  const std::string sent = pattern(1'000'000);
  const int threads = thread_count();
  for (connection& ends : all) {
    ends.server.shutdown_write();
    ends.client.set_send_buffer_size(4096);
    executor.spawn(ends.client.write_all(sent));
  }
  executor.run_until_idle();
  EXPECT_EQ(executor.stats().suspended_count, count);
  EXPECT_LE(thread_count(), threads);
  executor.shutdown_now();
  executor.await_termination(1h);
}

}  // namespace
}  // namespace weft::testing::io_tests::races
