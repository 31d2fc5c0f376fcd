// sleep_for, sleep_until and with_timeout.

#include <memory>
#include <stdexcept>
#include <utility>

#include "timers/virtual_time.hpp"

namespace weft::testing::timers::sleep_tests {
namespace {

using Sleep = VirtualTime;
using Timeout = VirtualTime;

task<int> value_after(any_duration delay, int value, std::shared_ptr<int> /*held*/ = nullptr) {
  co_await sleep_for(delay);
  co_return value;
}

TEST_F(Sleep, EndsExactlyWhenDue) {
  clock.block_on(sleep_for(1500us));
  EXPECT_EQ(elapsed(), 1500us);
  clock.block_on(sleep_until(start + 1h));
  EXPECT_EQ(elapsed(), 1h);
}

TEST_F(Sleep, ANegativeDelayOrAPastTimeTakesNoTime) {
  clock.block_on(sleep_for(std::chrono::hours::min()));
  clock.block_on(sleep_until(start - 1h));
  EXPECT_EQ(elapsed(), 0s);
}

TEST_F(Sleep, TheDelayCountsFromTheAwait) {
  auto later = sleep_for(10ms);
  clock.advance(1s);
  clock.block_on(later);
  EXPECT_EQ(elapsed(), 1010ms);
}

TEST_F(Sleep, NowIsVirtualInsideATask) {
  auto seen = clock.schedule_after(24h, [] { return now(); });
  EXPECT_EQ(clock.block_on(seen), start + 24h);
}

TEST_F(Sleep, CancelRemovesTheTimerAtOnce) {
  auto sleeper = clock.spawn(mark_after(1h));
  clock.run_until_idle();
  EXPECT_EQ(clock.stats().pending_timer_count, 1);
  sleeper.cancel();
  EXPECT_EQ(clock.stats().pending_timer_count, 0);
  EXPECT_THROW(clock.block_on(sleeper), cancelled_error);
  EXPECT_EQ(elapsed(), 0s);
}

TEST_F(Sleep, IsExactAcrossEveryLevelOfTheWheelAndAfterWeeksOfUptime) {
  clock.advance(std::chrono::weeks(7));
  const time_point far = clock.now() + std::chrono::years(80);
  auto far_timer = clock.schedule_at(far, [] { return now(); });
  for (int bit = 0; bit < 60; ++bit) {
    const std::chrono::nanoseconds span(std::int64_t{1} << bit);
    const time_point boundary = clock.now() + span - (clock.now().time_since_epoch() % span);
    clock.block_on(sleep_until(boundary));
    ASSERT_EQ(clock.now(), boundary);
  }
  EXPECT_EQ(clock.block_on(far_timer), far);
}

TEST_F(Sleep, MoreSleepersThanOneRoundOfExpiryTakesAllWakeTogether) {
  for (int i = 0; i < 3000; ++i) clock.spawn(mark_after(10ms));
  clock.advance(10ms);
  EXPECT_EQ(marks, std::vector<std::int64_t>(3000, 10));
}

TEST_F(Timeout, GivesAResultThatComesInTimeAndLeavesNoTimer) {
  EXPECT_EQ(clock.block_on(with_timeout(value_after(9ms, 7), 10ms)), 7);
  EXPECT_EQ(elapsed(), 9ms);
  EXPECT_EQ(clock.stats().pending_timer_count, 0);
}

TEST_F(Timeout, IsThrownAtTheLimitOnceTheLoserIsGone) {
  const auto held = std::make_shared<int>();
  const auto owners_in_handler = [&]() -> task<long> {
    auto limited = with_timeout(value_after(1h, 7, held), 10ms);
    try {
      co_await limited;
    } catch (const timeout_error&) {
      co_return held.use_count();
    }
    co_return 0;
  };
  EXPECT_EQ(clock.block_on(owners_in_handler()), 1);
  EXPECT_EQ(elapsed(), 10ms);
  EXPECT_EQ(clock.stats().pending_timer_count, 0);
}

TEST_F(Timeout, AResultThatComesLateAllTheSameIsNotLost) {
  EXPECT_EQ(clock.block_on(with_timeout(shield(value_after(20ms, 7)), 10ms)), 7);
}

TEST_F(Timeout, ZeroStillGivesWhatNeedsNoWait) {
  channel<int> numbers(1);
  ASSERT_TRUE(numbers.try_send(7));
  EXPECT_EQ(clock.block_on(with_timeout(numbers.receive(), 0s)), 7);
  EXPECT_THROW(clock.block_on(with_timeout(numbers.receive(), 0s)), timeout_error);
}

TEST_F(Timeout, StepsWithOneDeadlineShareItsTime) {
  const time_point deadline = start + 10ms;
  EXPECT_EQ(clock.block_on(with_deadline(value_after(6ms, 7), deadline)), 7);
  EXPECT_THROW(clock.block_on(with_deadline(value_after(6ms, 7), deadline)), timeout_error);
  EXPECT_EQ(elapsed(), 10ms);
  EXPECT_THROW(clock.block_on(with_deadline(value_after(1ms, 7), start)), timeout_error);
  EXPECT_EQ(elapsed(), 10ms);
  EXPECT_EQ(clock.block_on(with_deadline(value_after(1h, 7), time_point::max())), 7);
}

TEST_F(Timeout, AnOuterLimitIsACancellationToTheInnerOne) {
  const auto retry_on_timeout = [this]() -> task<> {
    for (;;) {
      try {
        co_await with_timeout(sleep_for(1h), 4ms);
      } catch (const timeout_error&) {
        mark();
      }
    }
  };
  EXPECT_THROW(clock.block_on(with_timeout(retry_on_timeout(), 10ms)), timeout_error);
  EXPECT_THAT(marks, ElementsAre(4, 8));
}

TEST_F(Timeout, CancellingTheCallerIsNoTimeout) {
  auto limited = clock.spawn(with_timeout(sleep_for(1h), 1s));
  clock.run_until_idle();
  limited.cancel();
  EXPECT_THROW(clock.block_on(limited), cancelled_error);
}

TEST_F(Timeout, PassesOnTheChildsOwnException) {
  auto failing = clock.schedule_after(1ms, [] { throw std::domain_error("own"); });
  EXPECT_THROW(clock.block_on(with_timeout(failing, 1s)), std::domain_error);
}

TEST_F(Timeout, CancelsADelayedJobThatItWaitsFor) {
  auto delayed = clock.schedule_after(1s, marker());
  EXPECT_THROW(clock.block_on(with_timeout(delayed, 10ms)), timeout_error);
  clock.advance(1h);
  EXPECT_THAT(marks, IsEmpty());
}

}  // namespace
}  // namespace weft::testing::timers::sleep_tests
