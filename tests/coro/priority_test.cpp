#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#include "fixtures.hpp"
#include "support/gate.hpp"

namespace weft::testing {
namespace {

std::unique_ptr<executor> priority_pool(int threads) {
  return std::make_unique<thread_pool>(
      thread_pool_options{.core_threads = threads, .queue = queue::priority()});
}

std::unique_ptr<executor> stealing_pool(int threads) {
  return std::make_unique<work_stealing_pool>(work_stealing_pool_options{.threads = threads});
}

/// Lets jobs of these priorities wait on a pool of one thread, wakes them in that order, and then
/// has each do `step`. Returns the priorities in the order in which the jobs ended.
std::vector<int> order_after_a_wait(executor& pool, const std::vector<int>& priorities,
                                    const test_body& step) {
  std::vector<int> order;
  event woken;
  gate waiting(static_cast<int>(priorities.size()));
  std::vector<future<>> jobs;
  for (const int priority : priorities) {
    const auto job = [&, priority]() -> task<> {
      waiting.open();
      co_await woken.wait();
      co_await step();
      order.push_back(priority);
    };
    jobs.push_back(pool.submit(job, {.priority = priority}));
  }
  waiting.wait();
  pool.execute([&] { woken.set(); }, {.priority = -1000});
  wait_all(jobs);
  return order;
}

task<> do_nothing() { co_return; }

task<> fork_and_yield() {
  co_await when_all(do_nothing(), do_nothing());
  co_await yield();
  co_await when_any(do_nothing(), do_nothing());
}

TEST(Priority, AThreadPoolsJobKeepsItAfterAWaitAForkAndAYield) {
  const auto pool = priority_pool(1);
  EXPECT_THAT(order_after_a_wait(*pool, {1, 2, 9, 5}, &do_nothing), ElementsAre(9, 5, 2, 1));
  EXPECT_THAT(order_after_a_wait(*pool, {-1, 0, 9, 5}, &fork_and_yield), ElementsAre(9, 5, 0, -1));
}

TEST(Priority, ABacklogOfAnyLengthResumesInOrder) {
  std::vector<int> priorities(500);
  std::iota(priorities.begin(), priorities.end(), -250);
  std::ranges::shuffle(priorities, std::minstd_rand(7));  // NOLINT(cert-msc*): seeded on purpose.
  const std::vector<int> order = order_after_a_wait(*priority_pool(1), priorities, &do_nothing);
  EXPECT_TRUE(std::ranges::is_sorted(order, std::greater()));
  EXPECT_EQ(order.size(), priorities.size());
}

TEST(Priority, APoolWithoutAPriorityQueueIgnoresIt) {
  thread_pool pool({.core_threads = 1});
  EXPECT_THAT(order_after_a_wait(pool, {1, 2, 9, 5}, &do_nothing), ElementsAre(1, 2, 9, 5));
}

TEST(Priority, AWorkStealingPoolHasThreeBands) {
  // A new pool each time, and few steps: so no band can have waited for fifteen slices.
  EXPECT_THAT(order_after_a_wait(*stealing_pool(1), {-1, 0, 1}, &do_nothing),
              ElementsAre(1, 0, -1));
  const auto yield_once = []() -> task<> { co_await yield(); };
  EXPECT_THAT(order_after_a_wait(*stealing_pool(1), {-7, 0, 9}, yield_once), ElementsAre(9, 0, -7));
}

class priorities : public ::testing::TestWithParam<std::unique_ptr<executor> (*)(int)> {};

INSTANTIATE_TEST_SUITE_P(Pools, priorities, ::testing::Values(&priority_pool, &stealing_pool),
                         [](const auto& pool) { return pool.index == 0 ? "Threads" : "Stealing"; });

TEST_P(priorities, NewAndWokenWorkAreOrderedTogether) {
  const auto pool = GetParam()(1);
  std::vector<int> order;
  event woken;
  gate waiting;
  const auto resumes = [&]() -> task<> {
    waiting.open();
    co_await woken.wait();
    order.push_back(0);
  };
  pool->execute(resumes);
  waiting.wait();
  future<> last;
  const auto start_all = [&] {
    last = pool->submit([&] { order.push_back(-1); }, {.priority = -1});
    woken.set();
    pool->execute([&] { order.push_back(1); }, {.priority = 1});
  };
  pool->submit(start_all).get();
  last.get();
  EXPECT_THAT(order, ElementsAre(1, 0, -1));
}

TEST_P(priorities, ATaskTakesItsPriorityToAnotherExecutor) {
  const auto pool = GetParam()(1);
  std::vector<int> order;
  gate held;
  gate released;
  pool->execute([&] {
    held.open();
    released.wait();
  });
  held.wait();
  test_executor origin;
  for (const int priority : {-1, 0, 1}) {
    const auto move = [&, priority]() -> task<> {
      co_await pool->schedule();
      order.push_back(priority);
    };
    origin.execute(move, {.priority = priority});
  }
  origin.run_until_idle();
  released.open();
  origin.shutdown();
  ASSERT_TRUE(origin.await_termination(1h));
  EXPECT_THAT(order, ElementsAre(1, 0, -1));
}

/// Each kind of work that never lets up, above a job that must get through forks and waits.
TEST_P(priorities, NoneIsStarved) {
  for (const int threads : {1, 3}) {
    std::atomic<bool> done = false;
    std::function<void()> respawn;
    const auto pool = GetParam()(threads);
    respawn = [&] {
      if (!done) pool->execute(respawn, {.priority = 2});
    };
    const auto keep_yielding = [&]() -> task<> {
      while (!done) co_await yield();
    };
    const auto keep_forking = [&]() -> task<> {
      while (!done) co_await fib(8);
    };
    std::vector<future<>> hogs;
    for (int i = 0; i < threads; ++i) {
      respawn();
      hogs.push_back(pool->submit(keep_yielding, {.priority = 2}));
      hogs.push_back(pool->submit(keep_forking, {.priority = 1}));
      hogs.push_back(pool->submit(keep_yielding));
    }
    const auto background = []() -> task<std::int64_t> {
      co_await sleep_for(1us);
      co_return co_await fib(4);
    };
    // Delayed, since a priority queue may hold a new job back for ever, as the JDK's does.
    EXPECT_EQ(pool->schedule_after(0s, background, {.priority = -1}).get(), 3);
    done = true;
    for (future<>& each : hogs) each.get();
  }
}

TEST_P(priorities, ShutdownNowReturnsUnstartedJobsOfEach) {
  const auto pool = GetParam()(1);
  gate held;
  pool->execute([&](const std::stop_token& stop) {
    held.open();
    gate().wait(stop);
  });
  held.wait();
  for (const int priority : {0, -1, 1}) pool->execute([] {}, {.priority = priority});
  std::vector<int> order;
  for (const job& each : pool->shutdown_now()) order.push_back(each.priority());
  EXPECT_THAT(order, ElementsAre(1, 0, -1));
}

TEST(Priority, AWorkerWithBackgroundWorkHelpsWithUrgentForks) {
  work_stealing_pool pool({.threads = 2});
  std::atomic<bool> done = false;
  const auto background = [&]() -> task<> {
    while (!done) co_await fib(8);
  };
  std::array hogs{pool.submit(background, {.priority = -1}),
                  pool.submit(background, {.priority = -1}),
                  pool.submit(background, {.priority = -1})};
  // Neither half ends until both run at once, and no worker is ever idle.
  gate both(2);
  const auto half = [&]() -> task<> {
    both.open();
    both.wait();
    co_return;
  };
  const auto urgent = [&]() -> task<> { co_await when_all(half(), half()); };
  pool.submit(urgent).get();
  done = true;
  wait_all(hogs);
  EXPECT_GT(pool.stats().steal_count, 0);
}

}  // namespace
}  // namespace weft::testing
