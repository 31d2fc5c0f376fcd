// Queued, delayed and periodic jobs in the dump.

#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "diagnostics/common.hpp"

namespace diagnostics::unstarted_jobs_tests {
namespace {

using UnstartedJobsOfAPool = OnEachPool;
using ::testing::EndsWith;

/// Several steps of a walk.
constexpr int many = 10'000;

void nothing() {}

void queue_jobs(weft::executor& target, int count, const weft::job_options& options) {
  for (int i = 0; i < count; ++i) target.execute(&nothing, options);
}

TEST(UnstartedJobs, AreGroupedByStateAndNameWithoutTheCancelled) {
  weft::test_executor test;
  queue_jobs(test, many, {.name = "b"});
  queue_jobs(test, 1, {});
  queue_jobs(test, 2, {.name = "a\n"});
  test.submit(&nothing, {.name = "cancelled"}).cancel();
  test.schedule_after(1s, &nothing, {.name = "cancelled"}).cancel();
  for (int i = many; i > 0; --i) test.schedule_after(i * 1500ms, &nothing, {.name = "retry"});
  test.schedule_at_fixed_rate(250ms, 1h, &nothing, {.name = "tick"});
  const std::string expected = R"(executor 'test'
  job on 'test', queued
  2 x job 'a\n' on 'test', queued
  10000 x job 'b' on 'test', queued
  10000 x job 'retry' on 'test', delayed, the first due in 1.500 s
  job 'tick' on 'test', periodic, due in 0.250 s
)";
  EXPECT_EQ(dump_tasks(test), expected);
  EXPECT_THAT(weft::dump_tasks(), HasSubstr(expected));

  test.advance(2s);
  EXPECT_EQ(dump_tasks(test), R"(executor 'test'
  9999 x job 'retry' on 'test', delayed, the first due in 1.000 s
  job 'tick' on 'test', periodic, due in 3598.250 s
)");
}

TEST(UnstartedJobs, APeriodicJobThatRunsIsShownOnce) {
  weft::test_executor test;
  std::string text;
  test.schedule_at_fixed_rate(0s, 1s, [&] { text = dump_tasks(test); });
  test.run_until_idle();
  EXPECT_EQ(text, "executor 'test'\n  job on 'test', running or ready\n");
}

TEST(UnstartedJobs, AreFoundAmongThoseThatASeedShuffles) {
  weft::test_executor test({.seed = 1});
  std::string text;
  const auto dump_once = [&] {
    if (text.empty()) text = dump_tasks(test);
  };
  for (int i = 0; i < many; ++i) test.execute(dump_once);
  test.run_until_idle();
  EXPECT_THAT(text, EndsWith("running or ready\n  9999 x job on 'test', queued\n"));
}

TEST(UnstartedJobs, AreFoundInARunLoop) {
  weft::run_loop loop;
  queue_jobs(loop, 3, {.name = "paint"});
  EXPECT_EQ(dump_tasks(loop), "executor 'loop'\n  3 x job 'paint' on 'loop', queued\n");
}

TEST(UnstartedJobs, ThoseOfAStrandAreInItsDumpAndInThatOfItsBase) {
  weft::test_executor test;
  weft::strand serial(test);
  weft::strand inner(serial);
  weft::strand other(test);
  queue_jobs(serial, many, {.name = "x"});
  queue_jobs(inner, 1, {.name = "x"});
  queue_jobs(test, 1, {.name = "x"});
  inner.schedule_after(1s, &nothing);
  other.schedule_after(2s, &nothing);
  EXPECT_EQ(dump_tasks(serial), R"(executor 'test'
  10001 x job 'x' on a strand of 'test', queued
  job on a strand of 'test', delayed, due in 1.000 s
)");
  EXPECT_EQ(dump_tasks(test), R"(executor 'test'
  job 'x' on 'test', queued
  10001 x job 'x' on a strand of 'test', queued
  2 x job on a strand of 'test', delayed, the first due in 1.000 s
)");
}

TEST(UnstartedJobs, AreFoundInEachQueueOfAThreadPool) {
  for (const auto& kind :
       {weft::queue::array(2L * many), weft::queue::linked(), weft::queue::priority()}) {
    weft::thread_pool pool({.core_threads = 1, .queue = kind, .name = "pool"});
    const stuck_job stuck(pool);
    queue_jobs(pool, many, {.priority = -1, .name = "low"});
    queue_jobs(pool, 2, {.priority = 1, .name = "high"});
    queue_jobs(pool, 3, {.name = "plain"});
    pool.submit(&nothing, {.name = "cancelled"}).cancel();
    queue_jobs(pool, 4, {.name = "plain"});
    EXPECT_THAT(dump_tasks(pool), EndsWith(R"(running or ready
  2 x job 'high' on 'pool', queued
  10000 x job 'low' on 'pool', queued
  7 x job 'plain' on 'pool', queued
)"));
  }
}

TEST(UnstartedJobs, ThoseThatWaitForRoomAreToldApart) {
  weft::thread_pool pool({.core_threads = 1,
                          .queue = weft::queue::synchronous(),
                          .on_reject = weft::rejection::wait,
                          .name = "pool"});
  stuck_job stuck(pool);
  weft::test_executor test;
  auto waiting = test.spawn(pool.run(&nothing), {.name = "late"});
  test.run_until_idle();
  EXPECT_THAT(dump_tasks(pool), EndsWith("ready\n  job 'late' on 'pool', waiting for room\n"));
  stuck.release();
  test.block_on(waiting);
}

TEST(UnstartedJobs, AThreadFactoryMayTakeADumpUnderThePoolsLock) {
  std::string text;
  const auto start = [&](std::function<void()> body) {
    text = weft::dump_tasks();
    return std::thread(std::move(body));
  };
  weft::thread_pool pool({.core_threads = 1, .name = "pool", .thread_factory = start});
  pool.submit(&nothing).get();
  EXPECT_THAT(text, HasSubstr("'pool'\n  queued jobs are left out: the queue is locked\n"));
}

TEST(UnstartedJobs, AreFoundInTheQueueOfAWorkerAndInEachBand) {
  weft::work_stealing_pool pool({.threads = 1, .name = "pool"});
  const auto queue_and_dump = [&] {
    for (const int priority : {-1, 0, 1}) queue_jobs(pool, 2, {.priority = priority, .name = "x"});
    return dump_tasks(pool);
  };
  EXPECT_THAT(pool.submit(queue_and_dump).get(), EndsWith("\n  6 x job 'x' on 'pool', queued\n"));
}

TEST_P(UnstartedJobsOfAPool, AreShownWhileEveryWorkerIsStuck) {
  const auto pool = make_pool(1);
  const stuck_job stuck(*pool);
  queue_jobs(*pool, 500, {.name = "work"});
  pool->submit(&nothing, {.name = "work"}).cancel();
  pool->schedule_after(1h, &nothing, {.name = "later"});
  pool->schedule_with_fixed_delay(1h, 1h, &nothing, {.name = "again"});
  EXPECT_THAT(dump_tasks(*pool), AllOf(HasSubstr("  500 x job 'work' on 'pool', queued\n"),
                                       HasSubstr("  job 'later' on 'pool', delayed, due in 3"),
                                       HasSubstr("  job 'again' on 'pool', periodic, due in 3")));
}

TEST_P(UnstartedJobsOfAPool, ADelayedJobThatIsDueCountsAsQueued) {
  const auto pool = make_pool(1);
  const stuck_job stuck(*pool);
  pool->schedule_after(0s, &nothing, {.name = "due"});
  EXPECT_THAT(dump_with(*pool, "queued"), EndsWith("\n  job 'due' on 'pool', queued\n"));
}

TEST_P(UnstartedJobsOfAPool, AreReadSafelyWhileTheyRunAndAreCancelled) {
  const auto pool = make_pool(2);
  if (auto* const bounded = dynamic_cast<weft::thread_pool*>(pool.get())) {
    bounded->reconfigure({.queue_capacity = 4 * many});
  }
  weft::strand serial(*pool);
  pool->schedule_after(1h, &nothing, {.name = "constant"});
  const std::jthread reader([&](const std::stop_token& token) {
    while (!token.stop_requested()) ASSERT_THAT(dump_tasks(*pool), HasSubstr("executor 'pool'"));
  });
  std::vector<weft::future<>> jobs;
  {
    const stuck_job first(*pool);
    const stuck_job second(*pool);
    for (int i = 0; i < many; ++i) {
      jobs.push_back(pool->submit(&nothing, {.name = "a name that is kept on the heap"}));
      jobs.push_back(serial.submit(&nothing));
      jobs.push_back(pool->schedule_after(i * 1us, &nothing));
    }
  }
  for (std::size_t i = 0; i < jobs.size(); i += 2) jobs[i].cancel();
  for (std::size_t i = 1; i < jobs.size(); i += 2) jobs[i].get();
  EXPECT_THAT(dump_tasks(*pool),
              AllOf(HasSubstr("job 'constant' on 'pool', delayed"), Not(HasSubstr("queued"))));
}

INSTANTIATE_ON_EACH_POOL(UnstartedJobsOfAPool);

}  // namespace
}  // namespace diagnostics::unstarted_jobs_tests
