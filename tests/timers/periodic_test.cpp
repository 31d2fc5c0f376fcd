// Fixed rate, fixed delay and interval.

#include <cstdint>
#include <memory>
#include <ostream>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "timers/virtual_time.hpp"

namespace weft::testing::timers::periodic_tests {
namespace {

class Periodic : public VirtualTime {
 public:
  /// The example of the JDK's behaviour: a first run of 350 ms, for a period of 100.
  auto slow_first_run() {
    return [this] {
      mark();
      if (marks.size() == 1) clock.jump(350ms);
    };
  }

  auto throws_on_second_run() {
    return [this] {
      mark();
      if (marks.size() == 2) throw std::runtime_error("second run");
    };
  }

  /// Marks each tick of an interval. After the first, it is busy for `first_work`.
  task<> tick_for_ever(any_duration period, missed_tick mode, any_duration first_work) {
    interval ticks(period, mode);
    for (;;) {
      co_await ticks.tick();
      mark();
      if (marks.size() == 1) clock.jump(first_work);
    }
  }
};

TEST_F(Periodic, FixedRateCountsFromStartToStart) {
  clock.schedule_at_fixed_rate(5ms, 10ms, [this]() -> task<> {
    mark();
    co_await sleep_for(7ms);
  });
  clock.advance(40ms);
  EXPECT_THAT(marks, ElementsAre(5, 15, 25, 35));
}

TEST_F(Periodic, FixedDelayCountsFromTheEndOfACoroutine) {
  clock.schedule_with_fixed_delay(5ms, 10ms, [this]() -> task<> {
    mark();
    co_await sleep_for(7ms);
  });
  clock.advance(40ms);
  EXPECT_THAT(marks, ElementsAre(5, 22, 39));
}

TEST_F(Periodic, FixedDelayCountsFromTheEndOfAnOverrunAsInTheJdk) {
  clock.schedule_with_fixed_delay(0ms, 100ms, slow_first_run());
  clock.advance(600ms);
  EXPECT_THAT(marks, ElementsAre(0, 450, 550));
}

TEST_F(Periodic, ByDefaultNoBurstFollowsAnOverrun) {
  clock.schedule_at_fixed_rate(0ms, 100ms, slow_first_run());
  clock.advance(600ms);
  EXPECT_THAT(marks, ElementsAre(0, 350, 450, 550));
}

TEST_F(Periodic, RunsNeverOverlapEvenWhenTheBodySuspends) {
  const auto run = [this] {
    mark();
    return mark_after(25ms);
  };
  clock.schedule_at_fixed_rate(0ms, 10ms, run, {.on_missed_tick = missed_tick::catch_up});
  clock.advance(60ms);
  EXPECT_THAT(marks, ElementsAre(0, 25, 25, 50, 50));
}

TEST_F(Periodic, CatchUpKeepsItsGridAmongOtherTimers) {
  clock.schedule_at_fixed_rate(10ms, 10ms, marker(), {.on_missed_tick = missed_tick::catch_up});
  clock.schedule_after(43ms, [] {});
  clock.jump(45ms);
  clock.advance(15ms);
  EXPECT_THAT(marks, ElementsAre(45, 45, 45, 45, 50, 60));
}

TEST_F(Periodic, ANegativeInitialDelayMeansNowAndLeavesNothingToCatchUp) {
  clock.schedule_at_fixed_rate(-1s, 10ms, marker(), {.on_missed_tick = missed_tick::catch_up});
  clock.advance(10ms);
  EXPECT_THAT(marks, ElementsAre(0, 10));
}

TEST_F(Periodic, APeriodOfZeroOrLessIsRefused) {
  const auto refused = ThrowsMessage<std::invalid_argument>(HasSubstr("above zero"));
  const auto captured = std::make_shared<int>();
  for (const auto period : {0ms, -1ms}) {
    EXPECT_THAT([&] { return clock.schedule_at_fixed_rate(0s, period, [captured] {}); }, refused);
    EXPECT_THAT([&] { return clock.schedule_with_fixed_delay(0s, period, [captured] {}); },
                refused);
    EXPECT_THAT([&] { return interval(period); }, refused);
  }
  EXPECT_EQ(captured.use_count(), 1);
  EXPECT_EQ(clock.stats().task_count, 0);
}

TEST_F(Periodic, APeriodThatDoesNotFitRunsOnce) {
  clock.schedule_at_fixed_rate(0s, std::chrono::hours::max(), marker());
  clock.schedule_with_fixed_delay(0s, std::chrono::hours::max(), marker());
  clock.advance(std::chrono::years(100));
  EXPECT_THAT(marks, ElementsAre(0, 0));
}

TEST_F(Periodic, AnExceptionIsReportedAndTheNextRunHappens) {
  auto repeating = clock.schedule_at_fixed_rate(10ms, 10ms, throws_on_second_run());
  clock.advance(30ms);
  EXPECT_THAT(marks, ElementsAre(10, 20, 30));
  EXPECT_THAT(errors.lines(), ElementsAre("second run"));
  EXPECT_EQ(clock.stats().failed_count, 1);
  EXPECT_FALSE(repeating.is_ready());
}

TEST_F(Periodic, ACoroutineThatThrowsGoesOnToo) {
  clock.schedule_with_fixed_delay(0ms, 10ms, [this]() -> task<> {
    mark();
    co_await with_timeout(sleep_for(1h), 5ms);
  });
  clock.advance(20ms);
  EXPECT_THAT(marks, ElementsAre(0, 15));
  EXPECT_EQ(errors.lines().size(), 2U);
}

TEST_F(Periodic, StopOnErrorShowsOnTheFuture) {
  auto repeating =
      clock.schedule_at_fixed_rate(10ms, 10ms, throws_on_second_run(), {.stop_on_error = true});
  clock.advance(1s);
  EXPECT_THAT(marks, ElementsAre(10, 20));
  EXPECT_THAT([&] { repeating.get(); }, ThrowsMessage<std::runtime_error>(HasSubstr("second run")));
  EXPECT_THAT(errors.lines(), IsEmpty());
}

TEST_F(Periodic, StopOnErrorWithoutAFutureIsNotSilent) {
  clock.schedule_at_fixed_rate(10ms, 10ms, throws_on_second_run(), {.stop_on_error = true});
  clock.advance(1s);
  EXPECT_THAT(errors.lines(), ElementsAre("second run"));
}

TEST_F(Periodic, ItsCallableKeepsItsStateFromRunToRun) {
  clock.schedule_at_fixed_rate(0ms, 1ms, [this, runs = 0]() mutable { marks.push_back(++runs); });
  clock.advance(2ms);
  EXPECT_THAT(marks, ElementsAre(1, 2, 3));
}

TEST_F(Periodic, CancelBetweenRunsRemovesItAtOnce) {
  const auto captured = std::make_shared<int>();
  auto repeating = clock.schedule_at_fixed_rate(0ms, 10ms, [this, captured] { mark(); });
  clock.advance(15ms);
  EXPECT_TRUE(repeating.cancel());
  EXPECT_EQ(captured.use_count(), 1);
  EXPECT_THROW(repeating.get(), cancelled_error);
  clock.advance(1s);
  EXPECT_THAT(marks, ElementsAre(0, 10));
}

TEST_F(Periodic, CancelDuringARunStopsThatRunAndIsNoError) {
  auto repeating = clock.schedule_at_fixed_rate(0ms, 10ms, [this] { return mark_after(5ms); });
  clock.advance(12ms);
  EXPECT_FALSE(repeating.cancel());
  EXPECT_FALSE(repeating.is_ready());
  clock.advance(1s);
  EXPECT_THROW(repeating.get(), cancelled_error);
  EXPECT_THAT(marks, ElementsAre(5));
  EXPECT_THAT(errors.lines(), IsEmpty());
}

TEST_F(Periodic, ItCanCancelItself) {
  future<> repeating;
  repeating = clock.schedule_with_fixed_delay(0ms, 10ms, [&] {
    mark();
    if (marks.size() == 2) repeating.cancel();
  });
  clock.advance(1s);
  EXPECT_THAT(marks, ElementsAre(0, 10));
  EXPECT_THROW(repeating.get(), cancelled_error);
}

TEST_F(Periodic, ShutdownEndsItButLetsTheCurrentRunFinish) {
  auto waiting = clock.schedule_at_fixed_rate(3ms, 10ms, marker());
  auto running = clock.schedule_at_fixed_rate(0ms, 10ms, [this] { return mark_after(5ms); });
  clock.advance(1ms);
  clock.shutdown();
  EXPECT_THROW(waiting.get(), cancelled_error);
  EXPECT_THROW(clock.schedule_with_fixed_delay(0s, 1s, marker()), rejected_error);
  EXPECT_TRUE(clock.await_termination(1h));
  EXPECT_THAT(marks, ElementsAre(5));
  EXPECT_THROW(running.get(), cancelled_error);
}

TEST_F(Periodic, ShutdownCancelsARunThatIsDueButHasNotStarted) {
  clock.schedule_after(10ms, [this] { clock.shutdown(); });
  auto repeating = clock.schedule_at_fixed_rate(10ms, 10ms, marker());
  clock.advance(1s);
  EXPECT_THAT(marks, IsEmpty());
  EXPECT_THROW(repeating.get(), cancelled_error);
}

TEST_F(Periodic, ShutdownNowGivesItBackAndCallingItRunsItOnce) {
  auto plain = clock.schedule_at_fixed_rate(1h, 1h, marker());
  auto coroutine = clock.schedule_with_fixed_delay(1h, 1h, [this] { return mark_after(0s); });
  for (job& each : clock.shutdown_now()) each();
  EXPECT_EQ(marks.size(), 2U);
  EXPECT_NO_THROW(plain.get());
  EXPECT_NO_THROW(coroutine.get());
}

TEST_F(Periodic, AnIntervalGivesTheDueTimeAndKeepsATickThatWasCancelled) {
  interval ticks(10ms);
  EXPECT_THROW(clock.block_on(with_timeout(ticks.tick(), 4ms)), timeout_error);
  EXPECT_EQ(clock.block_on(ticks.tick()), start + 10ms);
  EXPECT_EQ(clock.block_on(ticks.tick()), start + 20ms);
}

/// What one `missed_tick` does, in milliseconds.
struct mode_case {
  const char* name;
  missed_tick mode;
  /// Period 100, and a first run from 100 to 450.
  std::vector<std::int64_t> after_overrun;
  /// Period 10, and a clock that jumps from 0 to 105, or to 30.
  std::vector<std::int64_t> after_jump;
  std::vector<std::int64_t> after_jump_onto_grid;

  friend std::ostream& operator<<(std::ostream& out, const mode_case& each) {
    return out << each.name;
  }
};

/// The test's second parameter says whether it is an `interval` that ticks, or a fixed-rate job.
class MissedTick : public Periodic,
                   public ::testing::WithParamInterface<std::tuple<mode_case, bool>> {
 public:
  void start_ticking(any_duration period, any_duration first_work = 0ms) {
    if (std::get<bool>(GetParam())) {
      clock.spawn(tick_for_ever(period, expected.mode, first_work));
      return;
    }
    const auto run = [this, first_work] {
      mark();
      if (marks.size() == 1) clock.jump(first_work);
    };
    clock.schedule_at_fixed_rate(period, period, run, {.on_missed_tick = expected.mode});
  }

  mode_case expected = std::get<mode_case>(GetParam());
};

TEST_P(MissedTick, DecidesWhatFollowsAnOverrun) {
  start_ticking(100ms, 350ms);
  clock.advance(600ms);
  EXPECT_EQ(marks, expected.after_overrun);
}

TEST_P(MissedTick, DecidesWhatFollowsAJumpOfTheClock) {
  start_ticking(10ms);
  clock.jump(105ms);
  clock.advance(10ms);
  EXPECT_EQ(marks, expected.after_jump);
}

TEST_P(MissedTick, AJumpOntoTheGridAddsNoRun) {
  start_ticking(10ms);
  clock.jump(30ms);
  clock.advance(10ms);
  EXPECT_EQ(marks, expected.after_jump_onto_grid);
}

TEST_P(MissedTick, OrdinaryLatenessDoesNotMakeTheGridDrift) {
  start_ticking(10ms);
  for (int i = 0; i < 1000; ++i) {
    clock.advance(9ms - (elapsed() % 10ms));
    clock.jump(4ms);  // Every run starts 3 ms late.
  }
  clock.advance(7ms);
  ASSERT_EQ(marks.size(), 1001U);
  EXPECT_EQ(marks.back(), 10'010);
}

INSTANTIATE_TEST_SUITE_P(
    , MissedTick,
    ::testing::Combine(
        ::testing::Values(
            mode_case{"Delay", missed_tick::delay, {100, 450, 550}, {105, 115}, {30, 40}},
            mode_case{"Skip", missed_tick::skip, {100, 500, 600}, {105, 110}, {30, 40}},
            mode_case{"CatchUp",
                      missed_tick::catch_up,
                      {100, 450, 450, 450, 500, 600},
                      {105, 105, 105, 105, 105, 105, 105, 105, 105, 105, 110},
                      {30, 30, 30, 40}}),
        ::testing::Bool()),
    [](const auto& test) {
      return std::get<mode_case>(test.param).name +
             std::string(std::get<bool>(test.param) ? "Interval" : "Job");
    });

}  // namespace
}  // namespace weft::testing::timers::periodic_tests
