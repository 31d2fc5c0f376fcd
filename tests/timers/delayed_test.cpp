// schedule_after and schedule_at.

#include <cstddef>
#include <limits>
#include <memory>
#include <ratio>
#include <stdexcept>
#include <stop_token>
#include <vector>

#include "timers/virtual_time.hpp"

namespace weft::testing::timers::delayed_tests {
namespace {

using Delayed = VirtualTime;

/// A wall clock that the test sets.
struct settable_clock {
  using duration = std::chrono::milliseconds;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::time_point<settable_clock>;

  static time_point now() { return reading; }
  static inline time_point reading{1000h};
};

TEST_F(Delayed, RunsOnceWhenDueAndNotANanosecondEarlier) {
  auto answer = clock.schedule_after(10ms, [this] {
    mark();
    return 42;
  });
  clock.advance(10ms - 1ns);
  EXPECT_FALSE(answer.is_ready());
  clock.advance(1h);
  EXPECT_THAT(marks, ElementsAre(10));
  EXPECT_EQ(answer.get(), 42);
}

TEST_F(Delayed, TakesACoroutineWithMoveOnlyCapturesAndAStopToken) {
  auto answer = clock.schedule_at(
      start + 10ms, [value = std::make_unique<int>(7)](std::stop_token token) -> task<int> {
        co_await sleep_for(5ms);
        co_return token.stop_requested() ? 0 : *value;
      });
  EXPECT_EQ(clock.block_on(answer), 7);
  EXPECT_EQ(elapsed(), 15ms);
}

TEST_F(Delayed, ANegativeDelayOrAPastTimeMeansNow) {
  clock.schedule_after(-1h, marker());
  clock.schedule_after(std::chrono::hours::min(), marker());
  clock.schedule_at(start - 1h, marker());
  clock.schedule_at(time_point::min(), marker());
  clock.run_until_idle();
  EXPECT_THAT(marks, ElementsAre(0, 0, 0, 0));
}

TEST_F(Delayed, EqualDeadlinesRunInTheOrderOfScheduling) {
  std::vector<int> order;
  for (int i = 0; i < 4; ++i) {
    clock.schedule_at(start + 1s, [&order, i] { order.push_back(i); });
    clock.advance(200ms);
  }
  clock.advance(200ms);
  EXPECT_THAT(order, ElementsAre(0, 1, 2, 3));
}

TEST_F(Delayed, AnyDurationIsAcceptedAndRoundedUp) {
  std::vector<std::chrono::nanoseconds> times;
  const auto note = [&] { times.push_back(elapsed()); };
  clock.schedule_after(std::chrono::duration<int, std::pico>(1), note);
  clock.schedule_after(1.5ms, note);
  clock.schedule_after(std::chrono::duration<unsigned, std::ratio<1, 3>>(1), note);
  clock.schedule_after(std::chrono::weeks(2), note);
  clock.advance(std::chrono::years(1));
  EXPECT_THAT(times, ElementsAre(1ns, 1500us, 333'333'334ns, 336h));
}

TEST_F(Delayed, ADelayThatDoesNotFitMeansNever) {
  using real = std::chrono::duration<double>;
  clock.schedule_after(std::chrono::hours::max(), marker());
  clock.schedule_after(real(std::numeric_limits<double>::infinity()), marker());
  clock.schedule_at(std::chrono::system_clock::time_point::max(), marker());
  clock.advance(std::chrono::years(100));
  EXPECT_THAT(marks, IsEmpty());
  EXPECT_EQ(clock.stats().pending_timer_count, 3);
}

TEST_F(Delayed, NotANumberIsRefused) {
  const std::chrono::duration<double> nan(std::numeric_limits<double>::quiet_NaN());
  EXPECT_THAT([&] { clock.schedule_after(nan, marker()); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("NaN")));
}

TEST_F(Delayed, ChangesOfTheWallClockDoNotMoveIt) {
  clock.schedule_at(settable_clock::now() + 10ms, marker());
  settable_clock::reading += 1h;
  clock.advance(5ms);
  settable_clock::reading -= 2h;
  clock.advance(5ms);
  EXPECT_THAT(marks, ElementsAre(10));
}

TEST_F(Delayed, ItsExceptionGoesToTheFutureOrElseToOnError) {
  auto kept = clock.schedule_after(1ms, [] { throw std::runtime_error("kept"); });
  clock.schedule_after(1ms, [] { throw std::runtime_error("dropped"); });
  clock.advance(1ms);
  EXPECT_THAT([&] { kept.get(); }, ThrowsMessage<std::runtime_error>(HasSubstr("kept")));
  EXPECT_THAT(errors.lines(), ElementsAre("dropped"));
}

TEST_F(Delayed, CancelFreesTheTimerAndTheCapturesAtOnce) {
  const auto captured = std::make_shared<int>();
  auto pending = clock.schedule_after(1h, [captured] {});
  ASSERT_EQ(captured.use_count(), 2);
  EXPECT_TRUE(pending.cancel());
  EXPECT_EQ(captured.use_count(), 1);
  EXPECT_EQ(clock.stats().pending_timer_count, 0);
  EXPECT_EQ(clock.stats().task_count, 0);
  EXPECT_FALSE(pending.cancel());
  EXPECT_THROW(pending.get(), cancelled_error);
}

TEST_F(Delayed, TheFirstOfTwentyWithOneDeadlineCancelsTheRest) {
  std::vector<future<>> all(20);
  int removed = 0;
  for (future<>& each : all) {
    each = clock.schedule_after(10ms, [&] {
      mark();
      for (future<>& other : all) removed += other.cancel() ? 1 : 0;
    });
  }
  clock.advance(1s);
  EXPECT_THAT(marks, ElementsAre(10));
  EXPECT_EQ(removed, 19);
  EXPECT_NO_THROW(all.front().get());
  EXPECT_THROW(all.back().get(), cancelled_error);
}

TEST_F(Delayed, TimersThatACallbackAddsAreNeverEarly) {
  // Around a tick and a revolution of this wheel, and of the usual one with millisecond ticks.
  const std::vector<std::chrono::nanoseconds> delays{1ns, 63ns,   64ns, 65ns, 4096ns,
                                                     1ms, 1400us, 64ms, 512ms};
  std::vector<std::chrono::nanoseconds> took;
  clock.schedule_after(1s, [&] {
    for (const auto delay : delays) {
      clock.schedule_after(delay, [&] { took.push_back(elapsed() - 1s); });
    }
  });
  clock.advance(2s);
  EXPECT_EQ(took, delays);
}

TEST_F(Delayed, AfterShutdownItStillRunsWhenDueAndTerminationWaitsForIt) {
  clock.schedule_after(1s, marker());
  clock.shutdown();
  EXPECT_THROW(clock.schedule_after(0s, marker()), rejected_error);
  EXPECT_FALSE(clock.await_termination(999ms));
  EXPECT_TRUE(clock.await_termination(1ms));
  EXPECT_THAT(marks, ElementsAre(1000));
}

TEST_F(Delayed, CancellingTheLastOneLetsAShutDownExecutorTerminate) {
  auto pending = clock.schedule_after(1h, marker());
  clock.shutdown();
  pending.cancel();
  EXPECT_TRUE(clock.is_terminated());
}

TEST_F(Delayed, ShutdownNowGivesItBackToBeCalledOrDropped) {
  auto called = clock.schedule_after(1h, [] { return 1; }, {.name = "called"});
  auto dropped = clock.schedule_after(2h, [] { return 2; });
  std::vector<job> jobs = clock.shutdown_now();
  EXPECT_TRUE(clock.is_terminated());
  ASSERT_EQ(jobs.size(), 2U);
  for (job& each : jobs) {
    if (each.name() == "called") each();
  }
  jobs.clear();
  EXPECT_EQ(called.get(), 1);
  EXPECT_THROW(dropped.get(), cancelled_error);
}

TEST_F(Delayed, TheDestructorCancelsIt) {
  future<> pending;
  {
    test_executor brief;
    pending = brief.schedule_after(1ns, marker());
  }
  EXPECT_THROW(pending.get(), cancelled_error);
  EXPECT_THAT(marks, IsEmpty());
}

}  // namespace
}  // namespace weft::testing::timers::delayed_tests
