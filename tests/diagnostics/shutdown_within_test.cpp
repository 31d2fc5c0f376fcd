#include <stdexcept>
#include <stop_token>

#include "diagnostics/common.hpp"

namespace diagnostics::shutdown_within_tests {
namespace {

using RealShutdownWithin = OnEachPool;

class ShutdownWithin : public ::testing::Test {
 public:
  weft::test_executor executor;
  weft::time_point start = executor.now();
};

TEST_F(ShutdownWithin, ReturnsAsSoonAsTheWorkHasDrained) {
  auto sleeper = executor.spawn(weft::sleep_for(3s));
  executor.schedule_at_fixed_rate(0s, 1s, [] {});
  const weft::shutdown_report report = executor.shutdown_within(1min);
  EXPECT_TRUE(report.drained);
  EXPECT_TRUE(report.terminated);
  EXPECT_EQ(report.dropped_count, 0);
  EXPECT_EQ(executor.now() - start, 3s);
  EXPECT_NO_THROW(sleeper.get());
}

TEST_F(ShutdownWithin, CancelsTheRestAfterThreeQuartersOfTheTime) {
  auto sleeper = executor.spawn(weft::sleep_for(1h));
  auto delayed = executor.schedule_after(1h, [] {});
  const weft::shutdown_report report = executor.shutdown_within(8s);
  EXPECT_FALSE(report.drained);
  EXPECT_TRUE(report.terminated);
  EXPECT_EQ(report.dropped_count, 1);
  EXPECT_EQ(report.unfinished_count, 0);
  EXPECT_EQ(report.unfinished_tasks, "");
  EXPECT_EQ(executor.now() - start, 6s);
  EXPECT_THROW(sleeper.get(), weft::cancelled_error);
  EXPECT_THROW(delayed.get(), weft::cancelled_error);
}

TEST_F(ShutdownWithin, TakesADrainTimeThatCannotExceedTheDeadline) {
  executor.spawn(weft::sleep_for(1h));
  EXPECT_TRUE(executor.shutdown_within(8s, 1s).terminated);
  EXPECT_EQ(executor.now() - start, 1s);

  weft::test_executor other;
  const weft::time_point other_start = other.now();
  other.spawn(weft::sleep_for(1h));
  EXPECT_FALSE(other.shutdown_within(8s, 1min).drained);
  EXPECT_EQ(other.now() - other_start, 8s);
}

TEST_F(ShutdownWithin, ReportsWhatIsLeftAtTheDeadline) {
  executor.spawn(weft::shield(weft::sleep_for(1h)), {.name = "stubborn"});
  executor.spawn(weft::sleep_for(1h), {.name = "obliging"});
  const weft::shutdown_report report = executor.shutdown_within(8s);
  EXPECT_FALSE(report.terminated);
  EXPECT_EQ(report.unfinished_count, 1);
  EXPECT_THAT(report.unfinished_tasks,
              AllOf(HasSubstr("'stubborn'"), HasSubstr("for 8.000 s"), Not(HasSubstr("obliging"))));
  EXPECT_EQ(executor.now() - start, 8s);
}

TEST_F(ShutdownWithin, TakesForEverAsATimeoutAndCanBeCalledAgain) {
  executor.spawn(weft::sleep_for(1h));
  EXPECT_TRUE(executor.shutdown_within(std::chrono::hours::max()).drained);
  EXPECT_TRUE(executor.shutdown_within(0s).terminated);
}

TEST_P(RealShutdownWithin, StopsABlockingJobAndDropsThoseBehindIt) {
  gate started;
  const auto pool = make_pool(1);
  pool->execute([&](const std::stop_token& token) {
    started.open();
    gate().wait(token);
  });
  started.wait();
  auto queued = pool->submit([] {});
  const weft::shutdown_report report = pool->shutdown_within(1h, 1ms);
  EXPECT_FALSE(report.drained);
  EXPECT_TRUE(report.terminated);
  EXPECT_EQ(report.dropped_count, 1);
  EXPECT_THROW(queued.get(), weft::cancelled_error);
}

TEST_P(RealShutdownWithin, ComesBackAndNamesAJobThatIgnoresTheStop) {
  const auto pool = make_pool(1);
  const stuck_job stuck(*pool, {.name = "deaf"});
  const weft::shutdown_report report = pool->shutdown_within(4ms);
  EXPECT_FALSE(report.terminated);
  EXPECT_EQ(report.unfinished_count, 1);
  EXPECT_THAT(report.unfinished_tasks, HasSubstr("job 'deaf' on 'pool', running or ready"));
}

TEST_P(RealShutdownWithin, IsRefusedInThePoolsOwnJob) {
  const auto pool = make_pool(2);
  EXPECT_THROW(pool->submit([&] { pool->shutdown_within(1min); }).get(), std::logic_error);
}

INSTANTIATE_ON_EACH_POOL(RealShutdownWithin);

}  // namespace
}  // namespace diagnostics::shutdown_within_tests
