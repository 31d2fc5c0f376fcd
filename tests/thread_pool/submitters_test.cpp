// What threads keep to themselves as they submit and run jobs, and what they share once there are
// too many of them.

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <latch>
#include <set>
#include <thread>
#include <vector>

#include <weft/executors.hpp>
#include <weft/work_stealing_pool.hpp>

#include "runtime/block_recycler.hpp"
#include "runtime/thread_slots.hpp"

namespace weft::testing::submitters_tests {
namespace {

using detail::block_recycler;
using detail::thread_slots;

/// All are alive at once, so none has the stack of another.
void on_threads(int count, const std::function<void(int)>& body) {
  std::latch started(count);
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      started.arrive_and_wait();
      body(i);
    });
  }
}

TEST(ThreadSlots, EachGoesToOneThreadAndTheLatecomersShare) {
  thread_slots slots(8);
  std::vector<unsigned> got(12);
  on_threads(12, [&](int i) {
    const unsigned own = slots.own();
    EXPECT_EQ(slots.own(), own);
    got[static_cast<std::size_t>(i)] = own;
  });
  std::ranges::sort(got);
  EXPECT_EQ(got, (std::vector<unsigned>{0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8}));
  EXPECT_EQ(thread_slots().own(), thread_slots::shared);
}

TEST(BlockRecycler, GivesBackEachBlockOfAFullBatchOnce) {
  for (const unsigned slots : {0U, 8U}) {
    block_recycler recycler(slots);
    block_recycler::batch freed;
    std::set<void*> first;
    std::set<void*> again;
    while (first.size() < block_recycler::blocks_per_batch) first.insert(recycler.allocate());
    for (void* const each : first) recycler.release(each, freed);
    for (std::size_t i = 0; i < first.size(); ++i) again.insert(recycler.allocate());
    EXPECT_EQ(again, first);
    for (void* const each : again) recycler.release(each, freed);
  }
}

void expect_exact_counts(executor&& pool) {
  constexpr int waves = 2;  // The second inherits slots.
  constexpr int submitters = 80;
  constexpr int jobs_each = 200;
  std::atomic<int> ran{0};
  for (int wave = 0; wave < waves; ++wave) {
    on_threads(submitters, [&](int /*index*/) {
      future<> timer = pool.schedule_after(std::chrono::hours(1), [] {});
      for (int i = 0; i < jobs_each; ++i) pool.execute([&ran] { ++ran; });
      EXPECT_TRUE(timer.cancel());
    });
  }
  pool.shutdown();
  ASSERT_TRUE(pool.await_termination(std::chrono::hours(1)));
  const executor_stats stats = pool.stats();
  EXPECT_EQ(ran, waves * submitters * jobs_each);
  EXPECT_EQ(stats.completed_task_count, ran);
  EXPECT_EQ(stats.task_count, ran);
  EXPECT_EQ(stats.queued_count, 0);
}

TEST(Submitters, CountsAreExactWithMoreThreadsThanShards) {
  expect_exact_counts(executors::fixed(2));
  expect_exact_counts(executors::fixed(40));
  expect_exact_counts(work_stealing_pool({.threads = 2}));
}

TEST(Submitters, JobsOfEachStartInTheOrderOfTheirCalls) {
  constexpr int submitters = 4;
  constexpr int jobs_each = 5000;
  std::vector<int> next(submitters);
  {
    thread_pool pool = executors::fixed(1);
    on_threads(submitters, [&](int index) {
      int& expected = next[static_cast<std::size_t>(index)];
      for (int i = 0; i < jobs_each; ++i)
        pool.execute([&expected, i] { EXPECT_EQ(expected++, i); });
    });
  }
  EXPECT_EQ(next, std::vector<int>(submitters, jobs_each));
}

}  // namespace
}  // namespace weft::testing::submitters_tests
