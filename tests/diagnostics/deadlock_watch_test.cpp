// `test_executor::block_on` while a periodic job keeps the clock moving.

#include "run_loop/deadlock_watch.hpp"

#include <functional>
#include <stop_token>
#include <utility>

#include "diagnostics/locking.hpp"
#include "introspection/wait_graph.hpp"

namespace diagnostics::locking {
namespace {

using ::testing::StartsWith;
using ::testing::ThrowsMessage;

class BehindAPeriodicJob : public locks_fixture {
 public:
  /// Later than a deadlock would be reported.
  static constexpr int late = 3 * weft::detail::deadlock_watch::patience;

  BehindAPeriodicJob() {
    const auto tick = [this] {
      if (++ticks == step_at_) step_();
    };
    test.schedule_at_fixed_rate(1ms, 1ms, tick, {.name = "tick"});
  }

  void at_tick(int tick, std::function<void()> step) {
    step_at_ = tick;
    step_ = std::move(step);
  }

  task<> both() { return await(when_all(forwards(), backwards())); }

  int ticks = 0;

 private:
  int step_at_ = 0;
  std::function<void()> step_;
};

TEST_F(BehindAPeriodicJob, ACycleOfLocksIsReportedOnceTheTaskIsGone) {
  EXPECT_THAT([&] { test.block_on(both()); },
              ThrowsMessage<weft::deadlock_error>(
                  AllOf(StartsWith("weft: deadlock: the task depends on a cycle of waits.\n"),
                        HasSubstr("job 'tick' on 'test', periodic, due in 0.001 s\ndeadlock:\n"))));
  EXPECT_LT(ticks, late);
  EXPECT_TRUE(first.try_lock() && second.try_lock());
}

TEST_F(BehindAPeriodicJob, SoIsACycleOfOtherJobsThatTheTaskDependsOn) {
  auto one = test.spawn(forwards());
  const auto two = test.spawn(backwards()).share();
  test.run_until_idle();
  EXPECT_THROW(test.block_on(take(first, at)), weft::deadlock_error);
  EXPECT_THROW(test.block_on(two.ready()), weft::deadlock_error);
  EXPECT_THROW(test.block_on(one), weft::deadlock_error);
}

TEST_F(BehindAPeriodicJob, ACycleThatTheTaskDoesNotDependOnIsNot) {
  test.spawn(both());
  at_tick(late, [this] { signal.set(); });
  test.block_on(signal.wait());
  EXPECT_EQ(ticks, late);
}

TEST_F(BehindAPeriodicJob, AHolderThatWaitsForAnEventMayBeReleased) {
  test.spawn(hold_while(first, await(signal.wait()), at));
  at_tick(late, [this] { signal.set(); });
  test.block_on(take(first, other_at));
  EXPECT_EQ(ticks, late);
}

TEST_F(BehindAPeriodicJob, AGuardOutsideTheTaskMayBeReleased) {
  weft::mutex::guard kept;
  const auto lock_twice = [&]() -> task<> {
    kept = co_await first.lock();
    const auto again = co_await first.lock();
  };
  at_tick(late, [&] { kept.unlock(); });
  test.block_on(lock_twice());
  EXPECT_EQ(ticks, late);
}

TEST_F(BehindAPeriodicJob, ATimeoutEndsTheCycle) {
  EXPECT_THROW(test.block_on(weft::with_timeout(both(), late * 1ms)), weft::timeout_error);
}

TEST_F(BehindAPeriodicJob, AStopTokenMayEndTheCycle) {
  std::stop_source source;
  at_tick(late, [&] { source.request_stop(); });
  EXPECT_THROW(test.block_on(weft::with_stop_token(both(), source.get_token())),
               weft::cancelled_error);
}

TEST_F(BehindAPeriodicJob, AnotherTaskOfTheHoldersJobMayEndTheCycle) {
  const auto supervise = [this](weft::scope& children) -> task<> {
    children.spawn(both());
    co_await signal.wait();
    children.cancel();
  };
  test.spawn(weft::with_scope(supervise));
  test.run_until_idle();
  at_tick(late, [this] { signal.set(); });
  test.block_on(take(first, at));
  EXPECT_EQ(ticks, late);
}

TEST_F(BehindAPeriodicJob, ItGetsTimeToCancelAJobOfTheCycle) {
  auto one = test.spawn(forwards());
  at_tick(weft::detail::deadlock_watch::patience, [&] { one.cancel(); });
  test.block_on(backwards());
  EXPECT_TRUE(one.is_cancelled());
}

TEST_F(BehindAPeriodicJob, SoDoesADelayedJobHoweverLate) {
  auto one = test.spawn(forwards());
  test.schedule_after(late * 1ms, [&] { one.cancel(); });
  test.block_on(backwards());
  EXPECT_TRUE(one.is_cancelled());
}

TEST_F(BehindAPeriodicJob, AndATaskThatSleepsMoreThanOnce) {
  auto one = test.spawn(forwards());
  const auto supervise = [&]() -> task<> {
    for (int i = 0; i < 3; ++i) co_await weft::sleep_for(late / 2 * 1ms);
    one.cancel();
  };
  test.spawn(supervise());
  test.block_on(backwards());
  EXPECT_TRUE(one.is_cancelled());
}

TEST_F(BehindAPeriodicJob, ATimerOnAnotherExecutorPutsTheVerdictOff) {
  weft::test_executor other;
  auto timer = other.schedule_after(1h, [] {});
  at_tick(late, [&] { timer.cancel(); });
  EXPECT_THROW(test.block_on(both()), weft::deadlock_error);
  EXPECT_GT(ticks, late);
}

TEST_F(BehindAPeriodicJob, ARarePeriodicJobDoesNotHideTheCycle) {
  bool has_run = false;
  test.schedule_at_fixed_rate(720h, 720h, [&] { has_run = true; });
  EXPECT_THROW(test.block_on(both()), weft::deadlock_error);
  EXPECT_FALSE(has_run);
}

using WaitGraph = locks_fixture;

TEST_F(WaitGraph, ACycleCountsOnlyIfNoLockWasReleasedSinceTheEarlierGraph) {
  using weft::detail::wait_graph;
  auto reading = shared.try_lock_shared();
  auto job = test.spawn(share_while(shared, take(shared, other_at), at));
  test.run_until_idle();
  const auto is_stuck_since = [&](const wait_graph& earlier) {
    wait_graph later = wait_graph::take();
    later.keep_unchanged_since(earlier);
    return later.is_stuck(weft::detail::future_access::state_of(job));
  };
  const wait_graph before = wait_graph::take();
  EXPECT_TRUE(is_stuck_since(before));
  reading.unlock();
  EXPECT_FALSE(is_stuck_since(before));
  EXPECT_TRUE(is_stuck_since(wait_graph::take()));
}

}  // namespace
}  // namespace diagnostics::locking
