// The job hooks, on_terminated and the counters.

#include <exception>
#include <stdexcept>
#include <utility>

#include "fixtures.hpp"

namespace weft::testing::pools::hooks_tests {
namespace {

class Hooks : public ::testing::Test {
 protected:
  Hooks() {
    options.before_execute = [this] { calls.add("before " + std::string(current_job_name())); };
    options.after_execute = [this](const std::exception_ptr& error) {
      const auto rethrow = [&] { std::rethrow_exception(error); };
      calls.add(error ? "after " + message_of<std::exception>(rethrow) : "after");
    };
    options.on_error = errors.handler();
  }

  captured_lines calls;
  captured_errors errors;
  thread_pool_options options = one_thread();
};

TEST_F(Hooks, ExecutedJobsErrorGoesToTheAfterHookThenOnErrorAndTheThreadLives) {
  options.on_error = [this](const std::exception_ptr& /*error*/) { calls.add("on_error"); };
  thread_pool pool(options);
  pool.execute(boom, {.name = "a"});
  EXPECT_EQ(pool.submit(thread_name, {.name = "b"}).get(), "tested-thread-1");
  EXPECT_THAT(calls.lines(),
              ElementsAre("before a", "after boom", "on_error", "before b", "after"));
  EXPECT_EQ(pool.stats().failed_count, 1);
  EXPECT_EQ(pool.stats().completed_task_count, 2);
}

TEST_F(Hooks, SubmittedJobsErrorGoesToTheAfterHookAndTheFuture) {
  thread_pool pool(options);
  EXPECT_THROW(pool.submit(boom, {.name = "a"}).get(), std::runtime_error);
  EXPECT_THAT(calls.lines(), ElementsAre("before a", "after boom"));
  EXPECT_EQ(pool.submit(thread_name).get(), "tested-thread-1");
  EXPECT_THAT(errors.lines(), IsEmpty());
}

task<> nap() { co_await sleep_for(1ms); }

task<> fork_and_fail() {
  co_await when_all(nap(), nap());
  boom();
}

TEST_F(Hooks, RunOnceForATaskHoweverItSuspendsAndForks) {
  thread_pool pool(options);
  EXPECT_THROW(pool.spawn(fork_and_fail(), {.name = "a"}).get(), std::runtime_error);
  EXPECT_THAT(calls.lines(), ElementsAre("before a", "after boom"));
  EXPECT_EQ(pool.stats().task_count, 1);
}

TEST_F(Hooks, RunOnceForASwitchedTask) {
  thread_pool pool(options);
  sync_wait(name_after_switch(pool));
  EXPECT_THAT(calls.lines(), ElementsAre("before ", "after"));
}

TEST_F(Hooks, DoNotRunForAJobThatNeverStarts) {
  thread_pool pool(options);
  busy_threads busy(pool);
  EXPECT_TRUE(pool.submit(nothing, {.name = "cancelled"}).cancel());
  busy.release();
  finish(pool);
  EXPECT_THAT(calls.lines(), ElementsAre("before ", "after"));
}

TEST_F(Hooks, ThrowingBeforeHookIsReportedAndTheJobStillRuns) {
  options.before_execute = boom;
  thread_pool pool(options);
  EXPECT_EQ(pool.submit(answer).get(), 42);
  EXPECT_THAT(calls.lines(), ElementsAre("after"));
  EXPECT_THAT(errors.lines(), ElementsAre("boom"));
}

TEST_F(Hooks, ThrowingAfterHookIsReportedOnceAndTheResultStands) {
  options.after_execute = [](const std::exception_ptr& /*error*/) { boom(); };
  thread_pool pool(options);
  EXPECT_EQ(pool.submit(answer).get(), 42);
  EXPECT_THAT(errors.lines(), ElementsAre("boom"));
  EXPECT_EQ(pool.stats().failed_count, 0);
  EXPECT_EQ(pool.stats().reported_error_count, 1);
}

TEST_F(Hooks, OnTerminatedRunsOnceBeforeIsTerminatedEvenIfItThrows) {
  for (const int threads : {0, 3}) {
    captured_lines seen;
    executor* self = nullptr;
    {
      thread_pool pool({.core_threads = threads,
                        .on_terminated =
                            [&] {
                              seen.add(self->is_terminated() ? "late" : "in time");
                              boom();
                            },
                        .on_error = errors.handler()});
      self = &pool;
      pool.prestart();
      finish(pool);
      pool.shutdown_now();
    }
    EXPECT_THAT(seen.lines(), ElementsAre("in time"));
  }
  EXPECT_THAT(errors.lines(), ElementsAre("boom", "boom"));
}

TEST(PoolStats, TaskCountIsTheSumOfTheFourStages) {
  thread_pool pool(one_thread());
  event never;
  for (int i = 0; i < 2; ++i) pool.spawn(wait_for_event(never));
  for (int i = 0; i < 3; ++i) catch_up(pool);
  busy_threads busy(pool);
  for (int i = 0; i < 4; ++i) pool.execute(nothing);

  const executor_stats stats = pool.stats();
  EXPECT_EQ(stats.active_count, 1);
  EXPECT_EQ(stats.suspended_count, 2);
  EXPECT_EQ(stats.completed_task_count, 3);
  EXPECT_EQ(stats.queued_count, 4);
  EXPECT_EQ(stats.task_count, 10);
  pool.shutdown_now();
  busy.release();
  finish(pool);
  EXPECT_EQ(pool.stats().task_count, 6);
  EXPECT_EQ(pool.stats().failed_count, 0);
}

}  // namespace
}  // namespace weft::testing::pools::hooks_tests
