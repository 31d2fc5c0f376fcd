// A woken task runs next where it was woken, and that starves and traps nothing.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <string>
#include <vector>

#include <weft/weft.hpp>

#include "support/gate.hpp"
#include "support/thread_watch.hpp"
#include "work_stealing/run_queue.hpp"

namespace weft::testing::next_slot_tests {
namespace {

using namespace std::chrono_literals;
using detail::run_queue;

task<> answer(channel<int>& requests, channel<int>& replies) {
  for (;;) {
    const std::optional<int> request = co_await requests.receive();
    co_await replies.send(request.value());
  }
}

TEST(NextSlot, TasksThatAreWokenTogetherRunInOrderAndTheFirstAheadOfTheQueue) {
  event go;
  std::string order;
  const auto note_when_woken = [&](char name) -> task<> {
    co_await go.wait();
    order += name;
  };
  const thread_watch threads;
  work_stealing_pool pool({.threads = 1});
  for (const char name : {'a', 'b', 'c'}) static_cast<void>(pool.spawn(note_when_woken(name)));
  threads.wait_until_blocked();
  pool.execute([&] {
    pool.execute([&] { order += 'q'; });
    go.set();
  });
  threads.wait_until_blocked();
  pool.submit([] {}).get();
  EXPECT_EQ(order, "aqbc");
}

TEST(NextSlot, APairThatKeepsTalkingLetsQueuedAndInjectedJobsIn) {
  constexpr int jobs = 200;
  channel<int> requests(1);
  channel<int> replies(1);
  gate holding;
  gate submitted;
  int round_trips = 0;
  int done = 0;
  work_stealing_pool pool({.threads = 1, .stall_threshold = 0s});
  const auto ask = [&]() -> task<int> {
    holding.open();
    submitted.wait();
    pool.execute([&] { ++done; });
    while (done < jobs + 1) {
      ++round_trips;
      co_await requests.send(0);
      static_cast<void>(co_await replies.receive());
    }
    co_return round_trips;
  };
  static_cast<void>(pool.spawn(answer(requests, replies)));
  future<int> asking = pool.submit(ask);
  holding.wait();
  for (int i = 0; i < jobs; ++i) pool.execute([&] { ++done; });
  submitted.open();
  // Every other pick is the injection queue's, and a round trip is two picks.
  EXPECT_LE(asking.get(), jobs);
}

/// The idle worker watches the pair in some rounds, and searches or sleeps in others.
TEST(NextSlot, AnIdleWorkerTakesATaskWhoseWakerBlocksAfterMuchTalk) {
  channel<int> requests(1);
  channel<int> replies(1);
  work_stealing_pool pool({.threads = 2, .stall_threshold = 0s});
  const auto talk_then_block = [&](int round_trips) -> task<int> {
    for (int i = 0; i < round_trips; ++i) {
      co_await requests.send(0);
      static_cast<void>(co_await replies.receive());
    }
    co_await requests.send(round_trips);
    std::optional<int> reply;
    while (!reply) reply = replies.try_receive();
    co_return *reply;
  };
  static_cast<void>(pool.spawn(answer(requests, replies)));
  for (int round_trips = 0; round_trips < 1000; round_trips += 50) {
    EXPECT_EQ(pool.spawn(talk_then_block(round_trips)).get(), round_trips);
  }
}

TEST(RunQueue, ThievesTakeOnlyWhatHasWaitedSinceTheirLastLook) {
  run_queue owner;
  run_queue thief;
  detail::work woken{};
  detail::work queued{};
  time_point now;
  const auto look = [&] { return owner.steal(thief, now += run_queue::steal_delay); };

  for (int round = 0; round < 3; ++round) {  // The owner keeps up.
    ASSERT_TRUE(owner.try_push_next(woken));
    owner.push(queued);
    EXPECT_EQ(look(), nullptr);
    EXPECT_TRUE(owner.was_in_use());
    EXPECT_EQ(owner.pop_next(), &woken);
    EXPECT_EQ(owner.pop(), &queued);
  }

  ASSERT_TRUE(owner.try_push_next(woken));
  owner.push(queued);
  EXPECT_EQ(look(), nullptr);
  EXPECT_EQ(owner.steal(thief, now + (run_queue::steal_delay / 2)), nullptr);
  EXPECT_EQ(look(), &woken);
  EXPECT_EQ(look(), &queued);
  EXPECT_EQ(look(), nullptr);
  EXPECT_FALSE(owner.was_in_use());
}

}  // namespace
}  // namespace weft::testing::next_slot_tests
