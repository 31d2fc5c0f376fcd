#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <set>
#include <stdexcept>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include "support/gate.hpp"
#include "support/thread_watch.hpp"
#include "timers/virtual_time.hpp"

namespace weft::testing::timers::test_executor_tests {
namespace {

using TestExecutor = VirtualTime;

task<> append(std::vector<int>& order, int number) {
  order.push_back(number);
  co_return;
}

/// The order in which ten jobs and then ten forks run.
std::vector<int> order_with(std::optional<std::uint64_t> seed) {
  std::vector<int> order;
  test_executor shuffled({.seed = seed});
  for (int i = 0; i < 10; ++i) shuffled.spawn(append(order, i));
  shuffled.run_until_idle();
  std::vector<task<>> forks;
  for (int i = 10; i < 20; ++i) forks.push_back(append(order, i));
  shuffled.block_on(when_all(forks));
  return order;
}

task<> wait_holding(event& never, std::shared_ptr<int> /*held*/) { co_await never.wait(); }

TEST_F(TestExecutor, RunsWorkOnlyWhenAskedAndOnTheCallingThread) {
  auto thread = clock.submit([] { return std::this_thread::get_id(); });
  clock.spawn(mark_after(1ns));
  EXPECT_FALSE(thread.is_ready());
  clock.run_until_idle();
  EXPECT_EQ(thread.get(), std::this_thread::get_id());
  EXPECT_EQ(elapsed(), 0s);
  EXPECT_THAT(marks, IsEmpty());
}

TEST_F(TestExecutor, AdvanceStopsAtEachDeadline) {
  clock.spawn(mark_after(30ms));
  clock.schedule_after(10ms, [this] { return mark_after(5ms); });
  clock.advance(100ms);
  EXPECT_THAT(marks, ElementsAre(15, 30));
  EXPECT_EQ(elapsed(), 100ms);
}

TEST_F(TestExecutor, JumpRunsAllThatWasDueLate) {
  clock.spawn(mark_after(30ms));
  clock.schedule_after(10ms, [this] { return mark_after(5ms); });
  clock.jump(100ms);
  EXPECT_THAT(marks, ElementsAre(100));
  clock.advance(5ms);
  EXPECT_THAT(marks, ElementsAre(100, 105));
}

TEST_F(TestExecutor, TheClockNeverGoesBack) {
  EXPECT_THROW(clock.advance(-1ns), std::invalid_argument);
  EXPECT_THROW(clock.jump(-1ns), std::invalid_argument);
  clock.execute([this] { clock.jump(1s); });
  clock.advance(1ms);
  EXPECT_EQ(elapsed(), 1s);
}

TEST_F(TestExecutor, BlockOnRunsAnHourOfRetriesAndStopsWhenItsTaskEnds) {
  const auto retry = []() -> task<int> {
    int attempts = 0;
    for (const time_point end = now() + 1h; now() < end; ++attempts) co_await sleep_for(1min);
    co_return attempts;
  };
  clock.schedule_after(2h, marker());
  EXPECT_EQ(clock.block_on(retry()), 60);
  EXPECT_EQ(elapsed(), 1h);
  EXPECT_THAT(marks, IsEmpty());
}

TEST_F(TestExecutor, ADeadlockThrowsWithTheDumpOnceTheTaskIsGone) {
  event never;
  const auto held = std::make_shared<int>();
  EXPECT_THAT([&] { clock.block_on(wait_holding(never, held)); },
              ThrowsMessage<deadlock_error>(HasSubstr("wait_holding waits for event")));
  EXPECT_EQ(held.use_count(), 1);
  clock.block_on(mark_after(1ms));
  EXPECT_THAT(marks, ElementsAre(1));
}

TEST_F(TestExecutor, PendingTimersRunBeforeADeadlockIsDeclared) {
  event never;
  clock.schedule_after(1h, marker());
  EXPECT_THROW(clock.block_on(never.wait()), deadlock_error);
  EXPECT_THAT(marks, ElementsAre(3'600'000));
}

TEST_F(TestExecutor, SleepingForEverIsADeadlock) {
  EXPECT_THROW(clock.block_on(sleep_for(std::chrono::hours::max())), deadlock_error);
  EXPECT_EQ(elapsed(), 0s);
}

TEST_F(TestExecutor, WithoutASeedWorkRunsInOrder) {
  std::vector<int> in_order(20);
  std::iota(in_order.begin(), in_order.end(), 0);
  EXPECT_EQ(order_with(std::nullopt), in_order);
}

TEST_F(TestExecutor, ASeedShufflesJobsAndForksReproducibly) {
  std::set<std::vector<int>> job_orders;
  std::set<std::vector<int>> fork_orders;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const std::vector<int> order = order_with(seed);
    EXPECT_EQ(order, order_with(seed));
    ASSERT_TRUE(std::ranges::is_permutation(order, order_with(std::nullopt)));
    job_orders.emplace(order.begin(), order.begin() + 10);
    fork_orders.emplace(order.begin() + 10, order.end());
  }
  EXPECT_EQ(job_orders.size(), 8U);
  EXPECT_EQ(fork_orders.size(), 8U);
}

TEST_F(TestExecutor, ShutdownNowFindsJobsThatWereShuffled) {
  test_executor shuffled({.seed = 1});
  std::size_t returned = 0;
  for (int i = 0; i < 5; ++i) shuffled.execute([&] { returned += shuffled.shutdown_now().size(); });
  shuffled.run_until_idle();
  EXPECT_EQ(returned, 4U);
}

TEST_F(TestExecutor, TheClockStandsStillWhileAJobOrASwitchedTaskIsOnAPool) {
  thread_pool pool({.core_threads = 1});
  const auto switch_and_sleep = [&]() -> task<> {
    co_await pool.schedule();
    co_await sleep_for(2ms);
  };
  clock.block_on(with_timeout(switch_and_sleep(), 1h));
  clock.block_on(with_timeout(pool.schedule_after(2ms, [] {}), 1h));
  clock.block_on(switch_and_sleep());  // With no timer at all, it is still no deadlock.
  EXPECT_EQ(elapsed(), 0s);
}

TEST_F(TestExecutor, ATimeoutStillEndsWorkOnAPoolThatNeverFinishes) {
  gate never;
  thread_pool pool({.core_threads = 1});
  auto blocked = pool.run([&](const std::stop_token& token) {
    if (!never.wait(token)) throw cancelled_error();
  });
  const auto began = std::chrono::steady_clock::now();
  EXPECT_THROW(clock.block_on(with_timeout(blocked, 10ms)), timeout_error);
  EXPECT_GE(std::chrono::steady_clock::now() - began, 1s);
  EXPECT_EQ(elapsed(), 10ms);
}

TEST_F(TestExecutor, AdvanceDoesNotWaitForOtherExecutors) {
  thread_pool pool({.core_threads = 1});
  auto limited = clock.spawn(with_timeout(pool.schedule_after(24h, [] {}), 1h));
  clock.advance(1h);
  EXPECT_THROW(limited.get(), timeout_error);
}

TEST_F(TestExecutor, APromiseDoesNotHoldTheClockAndIsNoDeadlock) {
  promise<int> silent;
  EXPECT_THROW(clock.block_on(with_timeout(silent.get_future(), 1h)), timeout_error);

  promise<int> answer;
  future<int> pending = answer.get_future();
  const thread_watch threads;
  thread_pool pool({.core_threads = 1});
  // Started by the executor, so that the main thread can only be blocked in block_on.
  clock.execute([&] {
    pool.execute([&] {
      threads.wait_until_blocked();
      answer.set_value(7);
    });
  });
  EXPECT_EQ(clock.block_on(pending), 7);
}

TEST_F(TestExecutor, BlockingOnItsFutureIsRefusedWithTheFix) {
  auto pending = clock.submit([] {});
  EXPECT_THAT([&] { pending.get(); }, ThrowsMessage<std::logic_error>(HasSubstr("block_on")));
}

TEST_F(TestExecutor, RunningItFromItsOwnTaskIsRefused) {
  clock.execute([this] { clock.advance(1s); });
  clock.execute([this] { clock.block_on(yield()); });
  clock.run_until_idle();
  EXPECT_THAT(errors.lines(), ElementsAre(HasSubstr("advance was called from a task"),
                                          HasSubstr("block_on was called from a task")));
}

TEST_F(TestExecutor, RunningItFromTwoThreadsAtOnceIsRefused) {
  thread_pool pool({.core_threads = 1});
  EXPECT_THAT([&] { clock.block_on(pool.run([this] { clock.advance(1s); })); },
              ThrowsMessage<std::logic_error>(HasSubstr("one thread at a time")));
}

TEST_F(TestExecutor, TheDestructorCancelsSleepersAndFinishesShieldedOnes) {
  future<> plain;
  future<> shielded;
  {
    test_executor brief;
    plain = brief.spawn(sleep_for(1h));
    shielded = brief.spawn(shield(sleep_for(1h)));
    brief.run_until_idle();
  }
  EXPECT_THROW(plain.get(), cancelled_error);
  EXPECT_NO_THROW(shielded.get());
}

TEST(TestExecutorDeathTest, DestroyingItWithATaskThatCanNeverEndSaysWhich) {
  const auto destroy = [] {
    event never;
    test_executor brief;
    brief.spawn(shield(wait_holding(never, nullptr)));
  };
  EXPECT_DEATH(destroy(), "wait_holding waits for event");
}

}  // namespace
}  // namespace weft::testing::timers::test_executor_tests
