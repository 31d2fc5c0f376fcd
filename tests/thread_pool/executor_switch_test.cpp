// Tasks on a pool, and switching between pools. An admitted task always resumes, and on its own
// executor.

#include <stdexcept>

#include "fixtures.hpp"

namespace weft::testing::pools::executor_switch_tests {
namespace {

class ExecutorSwitch : public on_both_pools {
 protected:
  std::unique_ptr<executor> away = make_pool(1, "away");
  std::unique_ptr<executor> home = make_pool(1, "home");
};
INSTANTIATE_TEST_SUITE_P(, ExecutorSwitch, both_pools(), ::testing::PrintToStringParamName());

TEST_P(ExecutorSwitch, ChildMovesAndItsAwaiterStaysAtHome) {
  const auto parent = [&]() -> task<std::string> {
    const std::string switched = co_await name_after_switch(*away);
    const std::string between = thread_name();
    const std::string ran = co_await away->run(thread_name);
    co_return switched + " " + between + " " + ran + " " + thread_name();
  };
  EXPECT_EQ(home->submit(parent).get(), "away-thread-1 home-thread-1 away-thread-1 home-thread-1");
}

TEST_P(ExecutorSwitch, TaskGoesBackAndForthAndWaitsWhereItIs) {
  const auto back_and_forth = [&]() -> task<> {
    for (int trip = 0; trip < 200; ++trip) {
      co_await away->schedule();
      if (trip == 0) co_await sleep_for(1ms);
      EXPECT_EQ(thread_name(), "away-thread-1");
      co_await home->schedule();
      EXPECT_EQ(thread_name(), "home-thread-1");
    }
  };
  home->submit(back_and_forth).get();
  EXPECT_EQ(away->stats().completed_task_count, 200);
}

TEST_P(ExecutorSwitch, ToItsOwnPoolIsAYieldAndNoNewJob) {
  EXPECT_EQ(home->spawn(name_after_switch(*home)).get(), "home-thread-1");
  EXPECT_EQ(home->stats().task_count, 1);
}

TEST_P(ExecutorSwitch, SwitchedTasksErrorReachesItsAwaiterAndIsNotReported) {
  const auto switched = [&]() -> task<> {
    co_await away->schedule();
    boom();
  };
  EXPECT_THROW(home->submit(switched).get(), std::runtime_error);
  EXPECT_EQ(away->stats().failed_count, 1);
  EXPECT_THAT(errors.lines(), IsEmpty());
}

TEST_P(ExecutorSwitch, TaskReturnsToAHomeThatHasShutDownAndOnlyThenItTerminates) {
  gate arrived;
  event go;
  const auto switched = [&]() -> task<std::string> {
    co_await away->schedule();
    arrived.open();
    co_await go.wait();
    co_await home->schedule();
    co_return thread_name();
  };
  future<std::string> result = home->submit(switched);
  arrived.wait();
  home->shutdown();
  watch.wait_until_blocked();
  EXPECT_FALSE(home->is_terminated());
  go.set();
  EXPECT_THAT(result.get(), ::testing::StartsWith("home-thread-"));
  EXPECT_TRUE(home->await_termination(1h));
}

TEST_P(ExecutorSwitch, DestroyingEitherPoolCancelsTheSwitchedTask) {
  for (std::unique_ptr<executor>* const doomed : {&away, &home}) {
    gate arrived;
    future<> result = home->submit([&]() -> task<> {
      co_await away->schedule();
      arrived.open();
      co_await sleep_for(1h);
    });
    arrived.wait();
    *doomed = make_pool(1);
    EXPECT_THROW(result.get(), cancelled_error);
  }
}

TEST_P(ExecutorSwitch, CancelledWhileQueuedItThrowsWithoutMoving) {
  const busy_threads busy(*away);
  future<std::string> result = home->submit([&]() -> task<std::string> {
    EXPECT_THROW(co_await away->schedule(), cancelled_error);
    co_return thread_name();
  });
  catch_up(*home);
  result.cancel();
  EXPECT_EQ(result.get(), "home-thread-1");
  EXPECT_EQ(away->stats().queued_count, 0);
}

TEST_P(ExecutorSwitch, CancelRacingTheMovesAlwaysEndsTheTask) {
  for (int round = 0; round < 300; ++round) {
    gate under_way;
    future<> result = home->submit([&]() -> task<> {
      under_way.open();
      for (;;) {
        co_await away->schedule();
        co_await home->schedule();
      }
    });
    under_way.wait();
    result.cancel();
    ASSERT_THROW(result.get(), cancelled_error);
  }
}

TEST_P(ExecutorSwitch, EightParentsAwaitTheirChildrenOnOneThread) {
  std::vector<future<int>> parents(8);
  busy_threads busy(*home);
  for (future<int>& each : parents) each = home->spawn(home->run(answer));
  busy.release();
  for (future<int>& each : parents) EXPECT_EQ(each.get(), 42);
}

task<> nap_until_cancelled() { co_await sleep_for(1h); }

TEST_P(ExecutorSwitch, SleepersHoldNoThread) {
  for (int i = 0; i < 100; ++i) home->execute(nap_until_cancelled);
  catch_up(*home);
  EXPECT_EQ(home->stats().pending_timer_count, 100);
  EXPECT_EQ(home->stats().largest_pool_size, 1);
}

task<> meet(gate& barrier) {
  barrier.open();
  barrier.wait();
  co_return;
}

TEST_P(ExecutorSwitch, ForksSpreadOverTheThreads) {
  gate barrier(3);
  const auto pool = make_pool(3);
  pool->spawn(when_all(meet(barrier), meet(barrier), meet(barrier))).get();
  EXPECT_EQ(pool->stats().task_count, 1);
}

}  // namespace
}  // namespace weft::testing::pools::executor_switch_tests
