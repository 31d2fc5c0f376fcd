// When the descriptor is readable, and how much one poll does.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include <weft/io.hpp>

#include "hosts.hpp"
#include "support/child.hpp"
#include "support/descriptor_limit.hpp"

namespace weft::testing::run_loop_tests {
namespace {

using namespace std::chrono_literals;

void outlast_a_slice() { std::this_thread::sleep_for(2ms); }

task<> endless_tree(int levels) {
  if (levels > 0) co_await when_all(endless_tree(levels - 1), endless_tree(levels - 1));
}

TEST(LoopDescriptor, IsReadableOnlyWhileThereIsWork) {
  run_loop loop;
  EXPECT_FALSE(has_work(loop));
  loop.poll();
  EXPECT_FALSE(has_work(loop));
  const future<> ran = loop.submit([] {});
  EXPECT_TRUE(has_work(loop));
  EXPECT_FALSE(ran.is_ready());
  loop.poll();
  EXPECT_TRUE(ran.is_ready());
  EXPECT_FALSE(has_work(loop));
}

TEST(LoopDescriptor, IsQuietBesideDistantTimersAndSilentSocketsWithoutAThread) {
  const auto count_threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const auto threads = count_threads();
  auto [near, far] = io::unix_stream::pair();
  std::string text(1, ' ');
  run_loop loop;
  const future<> read = loop.spawn(with_timeout(near.read_exactly(text), 1h));
  poll_until_idle(loop);
  EXPECT_EQ(loop.stats().pending_timer_count, 1);
  EXPECT_EQ(loop.stats().io_in_flight_count, 1);
  EXPECT_LE(count_threads(), threads);

  ASSERT_EQ(::write(far.native_handle(), "x", 1), 1);
  EXPECT_TRUE(has_work(loop));
  poll_until_idle(loop);
  EXPECT_TRUE(read.is_ready());
}

TEST(LoopDescriptor, FallsQuietAfterAnEventThatNobodyWaitsForAnyMore) {
  auto [near, far] = io::unix_stream::pair();
  run_loop loop;
  future<> waiting = loop.spawn(io::wait_readable(near.native_handle()));
  poll_until_idle(loop);
  waiting.cancel();
  poll_until_idle(loop);
  ASSERT_EQ(::write(far.native_handle(), "x", 1), 1);
  loop.poll();
  EXPECT_FALSE(has_work(loop));
}

TEST(LoopDescriptor, GivesAnEdgeForWhatAPollLeaves) {
  run_loop loop;
  const io::descriptor host = io::descriptor::adopt(::epoll_create1(0));
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {}};
  ASSERT_EQ(::epoll_ctl(host.native_handle(), EPOLL_CTL_ADD, loop.native_handle(), &event), 0);
  for (int i = 0; i < 5; ++i) loop.execute(&outlast_a_slice);
  while (::epoll_wait(host.native_handle(), &event, 1, 0) == 1) loop.poll();
  EXPECT_EQ(loop.stats().completed_task_count, 5);
}

TEST(LoopDescriptor, MissesNoPostFromOtherThreads) {
  run_loop loop;
  const auto post_one_by_one = [&] {
    for (int i = 0; i < 2000; ++i) loop.submit([] {}).get();
  };
  const std::jthread runner([&] { loop.run(); });
  {
    const std::jthread first(post_one_by_one);
    const std::jthread second(post_one_by_one);
  }
  loop.shutdown();
  EXPECT_TRUE(loop.await_termination(1h));
  EXPECT_EQ(loop.stats().completed_task_count, 4000);
}

TEST(LoopDescriptor, CanBeWatchedByATaskOfAnotherExecutor) {
  run_loop loop;
  work_stealing_pool pool({.threads = 2});
  const auto pump = [&]() -> task<> {
    for (;;) {
      co_await io::wait_readable(loop.native_handle());
      loop.poll();
    }
  };
  const auto visit = [&]() -> task<int> {
    co_await loop.schedule();
    co_await sleep_for(1ms);
    co_return co_await pool.run([] { return 7; });
  };
  EXPECT_EQ(std::get<1>(pool.spawn(when_any(pump(), visit())).get()), 7);
}

TEST(LoopDescriptor, IsCloseOnExecAndNoStandardStream) {
  expect_in_child([] {
    ::close(STDIN_FILENO);
    const run_loop loop;
    EXPECT_EQ(::fcntl(STDIN_FILENO, F_GETFD), -1);
    EXPECT_EQ(::fcntl(loop.native_handle(), F_GETFD), FD_CLOEXEC);
  });
}

TEST(LoopDescriptor, AShortageIsAnErrorOfTheConstructor) {
  std::string message;
  try {
    const descriptor_limit none;
    const run_loop loop;
  } catch (const std::system_error& error) {
    message = error.what();
  }
  EXPECT_EQ(message, "weft: run_loop: epoll_create: Too many open files");
}

TEST(LoopPoll, StartsNoJobAfterItsSlice) {
  run_loop loop;
  for (int i = 0; i < 3; ++i) loop.execute(&outlast_a_slice);
  for (int polls = 1; polls <= 3; ++polls) {
    ASSERT_TRUE(has_work(loop));
    loop.poll();
    EXPECT_EQ(loop.stats().completed_task_count, polls);
  }
}

TEST(LoopPoll, ReturnsFromWorkThatNeverEnds) {
  const auto yield_for_ever = []() -> task<> {
    for (;;) co_await yield();
  };
  std::vector<task<>> endless;
  endless.push_back(yield_for_ever());
  endless.push_back(endless_tree(60));
  endless.push_back(parallel_for(0L, 1L << 60, [](long /*index*/) { std::this_thread::yield(); }));
  for (task<>& each : endless) {
    run_loop loop;
    const future<> running = loop.spawn(std::move(each));
    for (int i = 0; i < 5; ++i) {
      loop.poll();
      EXPECT_TRUE(has_work(loop));
    }
    EXPECT_FALSE(running.is_ready());
  }
}

TEST(LoopPoll, ReturnsAtTheFirstWaitAfterItsSliceEvenIfThatIsReady) {
  event always;
  always.set();
  int steps = 0;
  const auto slow_steps = [&]() -> task<> {
    for (;; ++steps) {
      outlast_a_slice();
      co_await always.wait();
    }
  };
  run_loop loop;
  loop.spawn(slow_steps());
  for (int polls = 1; polls <= 3; ++polls) {
    loop.poll();
    EXPECT_LE(steps, polls);
  }
}

TEST(LoopPoll, ReturnsFromABusyStrand) {
  run_loop loop;
  strand serial(loop);
  for (int i = 0; i < 3; ++i) serial.execute(&outlast_a_slice);
  loop.poll();
  EXPECT_EQ(serial.stats().completed_task_count, 1);
}

}  // namespace
}  // namespace weft::testing::run_loop_tests
