// The ways to hand work in, and the futures that come back.

#include <atomic>
#include <stdexcept>
#include <stop_token>
#include <utility>

#include "fixtures.hpp"

namespace weft::testing::pools::future_tests {
namespace {

class Futures : public on_both_pools {
 protected:
  std::unique_ptr<executor> pool = make_pool(1);
};
INSTANTIATE_TEST_SUITE_P(, Futures, both_pools(), ::testing::PrintToStringParamName());

TEST_P(Futures, CallableArgumentsAndResultMayBeMoveOnly) {
  using box = std::unique_ptr<int>;
  EXPECT_EQ(
      *pool->submit([own = std::make_unique<int>(1)]() mutable { return std::move(own); }).get(),
      1);
  EXPECT_EQ(sync_wait(pool->run([](box given, int more) { return *given + more; },
                                std::make_unique<int>(2), 3)),
            5);
}

TEST_P(Futures, ResultIsTakenOnce) {
  future<int> result = pool->submit(answer);
  EXPECT_EQ(result.get(), 42);
  EXPECT_FALSE(result.valid());
  EXPECT_THAT(message_of<std::logic_error>([&] { result.get(); }), HasSubstr("taken already"));
  EXPECT_THAT(message_of<std::logic_error>([] { future<>().get(); }), HasSubstr("empty"));
}

TEST_P(Futures, TimeoutLeavesTheJobAloneAndALaterGetWorks) {
  busy_threads busy(*pool);
  future<int> result = pool->submit(answer);
  EXPECT_THROW(result.get_for(0s), timeout_error);
  const time_point start = now();
  EXPECT_THROW(result.get_for(5ms), timeout_error);
  EXPECT_GE(now() - start, 5ms);
  busy.release();
  EXPECT_EQ(result.get_for(std::chrono::hours::max()), 42);
}

TEST_P(Futures, CapturesAreFreedBeforeItIsReady) {
  const auto capture = std::make_shared<int>();
  const future<> result = pool->submit([capture] {});
  result.wait();
  EXPECT_EQ(capture.use_count(), 1);
}

TEST_P(Futures, CancelRemovesAQueuedJobAtOnce) {
  busy_threads busy(*pool);
  const auto runs = std::make_shared<int>();
  future<> result = pool->submit([runs] { ++*runs; });
  EXPECT_TRUE(result.cancel());
  EXPECT_FALSE(result.cancel());
  EXPECT_EQ(runs.use_count(), 1);
  EXPECT_EQ(pool->stats().queued_count, 0);
  EXPECT_THROW(result.get_for(0s), cancelled_error);
  busy.release();
  finish(*pool);
  EXPECT_EQ(*runs, 0);
}

TEST_P(Futures, CancelOnlyAsksARunningJobWhoseOutcomeStands) {
  gate entered;
  gate never;
  gate may_end;
  future<int> result = pool->submit([&](const std::stop_token& token) {
    entered.open();
    never.wait(token);
    may_end.wait();
    return 7;
  });
  entered.wait();
  EXPECT_FALSE(result.cancel());
  EXPECT_FALSE(result.is_ready());
  may_end.open();
  EXPECT_EQ(result.get(), 7);
  EXPECT_FALSE(
      pool->submit([](const std::stop_token& token) { return token.stop_requested(); }).get());
}

TEST_P(Futures, CancelRacingTheStartEitherRemovesOrRuns) {
  for (int round = 0; round < 2000; ++round) {
    bool ran = false;
    future<> result = pool->submit([&] { ran = true; });
    const bool removed = result.cancel();
    result.wait();
    ASSERT_NE(removed, ran);
  }
  finish(*pool);
  EXPECT_EQ(pool->stats().task_count, pool->stats().completed_task_count);
}

TEST_P(Futures, CancellingAWaitCancelsAndJoinsTheJob) {
  event never;
  EXPECT_THROW(sync_wait(with_timeout(pool->spawn(wait_for_event(never)), 1ms)), timeout_error);
  EXPECT_EQ(pool->stats().suspended_count, 0);
  EXPECT_EQ(pool->stats().queued_count, 0);
}

TEST_P(Futures, WaitAllWaitsForTheWholeBatchAndKeepsEachOutcome) {
  busy_threads busy(*pool);
  std::vector<future<>> batch;
  for (const auto job : {nothing, boom, nothing}) batch.push_back(pool->submit(job));
  EXPECT_FALSE(wait_all_for(batch, 1ms));
  busy.release();
  wait_all(batch);
  EXPECT_TRUE(wait_all_for(batch, 0s));
  EXPECT_NO_THROW(batch[0].get());
  EXPECT_THROW(batch[1].get(), std::runtime_error);
  EXPECT_NO_THROW(batch[2].get());
}

TEST_P(Futures, TaskAwaitsABatchInOrder) {
  std::vector<future<int>> batch;
  for (const int i : {1, 2, 3}) batch.push_back(pool->submit([i] { return i; }));
  EXPECT_THAT(sync_wait(when_all(batch)), ElementsAre(1, 2, 3));
}

TEST_P(Futures, ErrorIsReportedOnceWhetherTheFutureIsDroppedEarlyOrLate) {
  busy_threads busy(*pool);
  pool->submit(boom);
  future<> late = pool->submit(boom);
  busy.release();
  late.wait();
  EXPECT_THAT(errors.lines(), ElementsAre("boom"));
  late = {};
  EXPECT_THAT(errors.lines(), ElementsAre("boom", "boom"));
  EXPECT_EQ(pool->stats().reported_error_count, 2);
}

TEST_P(Futures, DropRacingTheFailureReportsExactlyOnce) {
  for (int round = 0; round < 1000; ++round) pool->submit(boom);
  finish(*pool);
  EXPECT_EQ(errors.lines().size(), 1000U);
  EXPECT_EQ(pool->stats().failed_count, 1000);
}

TEST_P(Futures, ErrorThatWasTakenAndCancellationAreNotReported) {
  EXPECT_THROW(pool->submit(boom).get(), std::runtime_error);
  event never;
  pool->spawn(wait_for_event(never));
  catch_up(*pool);
  pool.reset();
  EXPECT_THAT(errors.lines(), IsEmpty());
}

TEST_P(Futures, OutliveTheirPoolAndStillLogAnUnseenError) {
  const captured_log log;
  future<int> value = pool->submit(answer);
  future<> failure = pool->submit(boom);
  pool.reset();
  EXPECT_FALSE(value.cancel());
  EXPECT_EQ(value.get(), 42);
  failure = {};
  EXPECT_THAT(log.lines(), ElementsAre(HasSubstr("'tested': unobserved error: boom")));
}

}  // namespace
}  // namespace weft::testing::pools::future_tests
