#include <algorithm>
#include <cstddef>
#include <numeric>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <weft/as_completed.hpp>

#include "generator_fixtures.hpp"
#include "support/gate.hpp"

namespace weft::testing::as_completed_tests {
namespace {

using AsCompleted = virtual_time;

std::vector<future<>> futures_of(std::vector<promise<>>& promises) {
  std::vector<future<>> futures;
  futures.reserve(promises.size());
  for (promise<>& each : promises) futures.push_back(each.get_future());
  return futures;
}

TEST_F(AsCompleted, TellsWhichEndedAndLosesNoneToAFailure) {
  std::vector<future<>> jobs;
  jobs.push_back(loop.spawn(sleep_for(3s)));
  jobs.push_back(loop.spawn(fail_after(1s, "second")));
  jobs.push_back(loop.spawn(sleep_for(2s)));
  jobs.push_back(loop.spawn(sleep_for(1h)));
  jobs.back().cancel();
  generator<std::size_t> ended = as_completed(jobs);
  EXPECT_THAT(loop.block_on(collect(ended)), ElementsAre(3, 1, 2, 0));
  EXPECT_EQ(elapsed(), 3s);
  EXPECT_THROW(jobs[1].get(), std::runtime_error);
  EXPECT_NO_THROW(jobs[2].get());
}

TEST_F(AsCompleted, DestroyingItFreesTheFuturesThoughAStepIsUnderWay) {
  std::vector<future<int>> jobs;
  jobs.push_back(loop.spawn(give_after(1h, 1)));
  jobs.push_back(loop.spawn(give_after(2h, 2)));
  run_scope(loop, [&](scope& children) -> task<> {
    for (const auto patience : {0s, 1s}) {
      generator<std::size_t> ended = as_completed(jobs);
      const auto chosen = co_await select(ended.next(children), sleep_for(patience));
      EXPECT_EQ(chosen.index(), 1U);
    }
    const int value = co_await jobs[1];
    EXPECT_EQ(value, 2);
  });
}

TEST(AsCompletedOnAPool, IsRefusedOnceAllThatAreLeftNeedTheBlockedThread) {
  thread_pool pool({.core_threads = 1});
  thread_pool other({.core_threads = 1});
  const auto blocks = [&] {
    std::vector<future<>> jobs;
    jobs.push_back(pool.submit([] {}));
    jobs.push_back(other.schedule_after(1ms, [] {}));
    generator<std::size_t> ended = as_completed(jobs);
    EXPECT_EQ(sync_wait(ended.next()), 1U);
    EXPECT_THROW(sync_wait(ended.next()), std::logic_error);
  };
  pool.submit(blocks).get();
}

TEST_F(AsCompleted, KeepsTheOrderOfThoseThatEndWhileNobodyAsks) {
  std::vector<std::size_t> order(50);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::minstd_rand(15));
  std::vector<promise<>> promises(order.size());
  const std::vector<future<>> futures = futures_of(promises);
  generator<std::size_t> ended = as_completed(futures);
  for (const std::size_t position : order) promises[position].set_value();
  EXPECT_EQ(loop.block_on(collect(ended)), order);
}

TEST_F(AsCompleted, OfNoFuturesEndsAtOnce) {
  const std::vector<future<>> none;
  generator<std::size_t> ended = as_completed(none);
  EXPECT_EQ(loop.block_on(ended.next()), std::nullopt);
}

TEST_F(AsCompleted, ThatIsCancelledOrDroppedLeavesTheJobsToOthers) {
  std::vector<future<int>> jobs;
  jobs.push_back(loop.spawn(give_after(1h, 7)));
  static_cast<void>(as_completed(jobs));
  generator<std::size_t> ended = as_completed(jobs);
  EXPECT_EQ(loop.block_on(outcome_of(with_timeout(ended.next(), 1s))), "timed out");
  EXPECT_EQ(loop.block_on(jobs[0]), 7);
}

TEST_F(AsCompleted, RefusesAnEmptyOrAwaitedFutureAndLeavesTheOthersFree) {
  std::vector<future<int>> jobs(2);
  jobs[0] = loop.spawn(give_after(1s, 7));
  EXPECT_THROW(static_cast<void>(as_completed(jobs)), std::logic_error);
  jobs[1] = loop.spawn(give_after(2s, 8));
  future<> waiter = loop.spawn(jobs[1].ready());
  loop.run_until_idle();
  EXPECT_THROW(static_cast<void>(as_completed(jobs)), std::logic_error);
  EXPECT_EQ(loop.block_on(jobs[0]), 7);
  loop.block_on(waiter);
}

TEST_F(AsCompleted, IsAnArmOfSelectAndShowsInTheDump) {
  std::vector<future<>> jobs;
  jobs.push_back(loop.spawn(sleep_for(2s)));
  run_scope(loop, [&](scope& children) -> task<> {
    generator<std::size_t> ended = as_completed(jobs);
    const auto chosen = co_await select(ended.next(children), sleep_for(1s));
    EXPECT_EQ(chosen.index(), 1U);
    EXPECT_THAT(dump_tasks(loop), HasSubstr("waits for one of several futures"));
    const std::optional<std::size_t> position = co_await ended.next();
    EXPECT_EQ(position, 0U);
  });
}

TEST_F(AsCompleted, HoldsTheVirtualClockOnlyWhileAnotherExecutorWorks) {
  thread_pool pool({.core_threads = 1});
  gate asked;
  std::vector<future<>> jobs;
  jobs.push_back(loop.spawn(sleep_for(1h)));
  jobs.push_back(pool.submit([&] { asked.wait(); }));
  generator<std::size_t> ended = as_completed(jobs);
  future<std::vector<std::size_t>> order = loop.spawn(collect(ended));
  loop.run_until_idle();
  asked.open();
  EXPECT_THAT(loop.block_on(order), ElementsAre(1, 0));
}

TEST(AsCompletedOnEveryExecutor, GivesReadyFuturesAndMayBeDroppedAsTheyEnd) {
  on_every_executor([]() -> task<> {
    for (std::size_t wanted = 0; wanted <= 20; ++wanted) {
      std::vector<promise<>> promises(20);
      std::vector<future<>> futures = futures_of(promises);
      const std::jthread setter([&promises] {
        for (promise<>& each : promises) each.set_value();
      });
      generator<std::size_t> ended = as_completed(futures);
      for (std::size_t i = 0; i < wanted; ++i) {
        const std::optional<std::size_t> position = co_await ended.next();
        EXPECT_TRUE(futures.at(*position).is_ready());
        futures.at(*position).get();  // It throws for one that was given before.
      }
    }
  });
}

}  // namespace
}  // namespace weft::testing::as_completed_tests
