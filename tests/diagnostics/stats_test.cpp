#include <algorithm>
#include <atomic>
#include <cstdint>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "diagnostics/common.hpp"

namespace diagnostics::stats_tests {
namespace {

using Stats = OnEachPool;
using weft::duration_histogram;

std::int64_t total(const duration_histogram& histogram) {
  return std::accumulate(histogram.counts.begin(), histogram.counts.end(), std::int64_t{0});
}

/// The count in the buckets that hold `least` or more.
std::int64_t count_from(const duration_histogram& histogram, std::chrono::microseconds least) {
  const auto& bounds = duration_histogram::bounds;
  const auto first = std::ranges::lower_bound(bounds, least) - bounds.begin();
  return std::accumulate(histogram.counts.begin() + first, histogram.counts.end(), std::int64_t{0});
}

task<> fork_and_sleep() { co_await weft::when_all(weft::yield(), weft::sleep_for(10us)); }

TEST_P(Stats, ShowAJobInEachStageWhileTheOnlyThreadIsStuck) {
  const auto pool = make_pool(1);
  pool->spawn(fork_and_sleep()).get();
  pool->spawn(weft::sleep_for(1h));
  pool->schedule_after(1h, [] {});
  const stuck_job stuck(*pool);
  for (int i = 0; i < 3; ++i) pool->execute([] {});

  const weft::executor_stats stats = pool->stats();
  EXPECT_EQ(stats.completed_task_count, 1);
  EXPECT_EQ(stats.suspended_count, 2);
  EXPECT_EQ(stats.active_count, 1);
  EXPECT_EQ(stats.queued_count, 3);
  EXPECT_EQ(stats.task_count, 7);
  EXPECT_EQ(stats.pending_timer_count, 2);
  EXPECT_EQ(stats.io_in_flight_count, 0);
  EXPECT_EQ(stats.pool_size, 1);
}

TEST_P(Stats, AddUpAndNeverGoBackWhileJobsRun) {
  const auto pool = make_pool(2);
  std::atomic<bool> done = false;
  const auto check_stats = [&](std::int64_t& completed) {
    const weft::executor_stats s = pool->stats();
    ASSERT_GE(std::min({s.queued_count, s.active_count, s.suspended_count}), 0);
    ASSERT_LE(s.active_count, 2);
    ASSERT_EQ(s.task_count,
              s.queued_count + s.active_count + s.suspended_count + s.completed_task_count);
    ASSERT_GE(s.completed_task_count, std::exchange(completed, s.completed_task_count));
  };
  const std::jthread reader([&] {
    for (std::int64_t completed = 0; !done; std::this_thread::yield()) {
      check_stats(completed);
    }
  });
  std::int64_t completed_so_far = 0;
  std::vector<weft::future<>> all(50);
  for (int round = 0; round < 20; ++round) {
    for (auto& each : all) each = pool->spawn(fork_and_sleep());
    check_stats(completed_so_far);  // The reader may get no CPU.
    weft::wait_all(all);
  }
  done = true;
  const weft::executor_stats stats = pool->stats();
  EXPECT_EQ(stats.completed_task_count, 1000);
  EXPECT_EQ(total(stats.queue_wait.value()), 1000);
  EXPECT_EQ(total(stats.run_time.value()), 1000);
}

TEST_P(Stats, RunTimeIncludesSuspensionsAndQueueWaitTheTimeBehindAnotherJob) {
  const auto pool = make_pool(1);
  stuck_job stuck(*pool);
  auto sleeper = pool->spawn(weft::sleep_for(6ms));
  weft::sync_wait(weft::sleep_for(6ms));
  stuck.release();
  sleeper.get();

  const weft::executor_stats stats = pool->stats();
  EXPECT_EQ(count_from(stats.run_time.value(), 6ms), 2);
  EXPECT_GE(stats.run_time.value().sum, 12ms);
  EXPECT_GE(count_from(stats.queue_wait.value(), 6ms), 1);
  EXPECT_GE(stats.queue_wait.value().sum, 6ms);
}

TEST_P(Stats, TheDelayOfAJobIsNoQueueWait) {
  const auto pool = make_pool(1);
  const weft::time_point due = pool->now() + 20ms;
  const weft::time_point started = pool->schedule_at(due, [] { return weft::now(); }).get();
  EXPECT_LE(pool->stats().queue_wait.value().sum, started - due);
}

TEST_P(Stats, EachRunOfAPeriodicJobIsTimedAndTheJobCountsOnce) {
  const auto pool = make_pool(1);
  const auto fail_on_third_run = [runs = 0]() mutable {
    if (++runs == 3) throw std::domain_error("enough");
  };
  auto repeating =
      pool->schedule_at_fixed_rate(0s, 1us, fail_on_third_run, {.stop_on_error = true});
  EXPECT_THROW(repeating.get(), std::domain_error);
  const weft::executor_stats stats = pool->stats();
  EXPECT_EQ(total(stats.run_time.value()), 3);
  EXPECT_EQ(stats.task_count, 1);
}

INSTANTIATE_ON_EACH_POOL(Stats);

TEST(Counters, HistogramsAreOffByDefault) {
  EXPECT_FALSE(weft::thread_pool().stats().queue_wait.has_value());
  EXPECT_FALSE(weft::work_stealing_pool().stats().run_time.has_value());
}

TEST(Counters, TellFailuresFromCancellationsAndReportedErrors) {
  const captured_log log;
  weft::test_executor executor;
  const auto fail = [] { throw std::domain_error("no"); };
  executor.execute(fail);
  auto seen = executor.submit(fail);
  auto cancelled = executor.spawn(weft::sleep_for(1h));
  executor.run_until_idle();
  cancelled.cancel();
  executor.run_until_idle();
  EXPECT_THROW(seen.get(), std::domain_error);

  const weft::executor_stats stats = executor.stats();
  EXPECT_EQ(stats.completed_task_count, 3);
  EXPECT_EQ(stats.failed_count, 2);
  EXPECT_EQ(stats.reported_error_count, 1);
}

TEST(Counters, AForkThatAnotherWorkerTakesIsASteal) {
  gate both(2);
  const auto meet = [&]() -> task<> {
    both.open();
    both.wait();
    co_return;
  };
  weft::work_stealing_pool pool({.threads = 2, .stall_threshold = 0s});
  EXPECT_EQ(pool.stats().steal_count, 0);
  pool.spawn(weft::when_all(meet(), meet())).get();
  EXPECT_GE(pool.stats().steal_count, 1);
}

}  // namespace
}  // namespace diagnostics::stats_tests
