#include <stdexcept>

#include "diagnostics/common.hpp"
#include "support/thread_watch.hpp"

namespace diagnostics::stall_tests {
namespace {

using ::testing::Each;

/// Blocks its worker until the log has a line on the job "culprit".
task<> stall(const captured_log& log) {
  for (std::size_t count = 1;
       log.wait_for(count)[count - 1].find("'culprit'") == std::string::npos;) {
    ++count;
  }
  co_return;
}

task<> switch_to(weft::executor& other) { co_await other.schedule(); }

class Stall : public ::testing::Test {
 public:
  /// It only ends if the warning names the job.
  void expect_warning_about(task<> body, weft::executor& starts_on) {
    starts_on.spawn(std::move(body), {.name = "culprit"}).get();
    EXPECT_THAT(log.lines(), ::testing::Contains(HasSubstr(
                                 "weft 'cpu': job 'culprit' has stalled a worker for over 10 ms")));
    EXPECT_GE(pool.stats().stall_count, 1);
  }

  weft::testing::thread_watch threads;
  captured_log log;
  weft::thread_pool other{{.core_threads = 1}};
  weft::work_stealing_pool pool{{.threads = 1, .name = "cpu", .stall_threshold = 10ms}};
};

TEST_F(Stall, NamesTheJobEvenIfEveryWorkerIsStuck) {
  const auto body = [&]() -> task<> {
    // A worker that loses the CPU before the job is listed draws a warning with no name.
    co_await weft::yield();
    co_await stall(log);
  };
  expect_warning_about(body(), pool);
}

TEST_F(Stall, NamesTheJobOfAForkAndOfAResumedTask) {
  const auto body = [&]() -> task<> {
    co_await weft::sleep_for(1ms);
    co_await weft::when_all(weft::yield(), stall(log));
  };
  expect_warning_about(body(), pool);
}

TEST_F(Stall, NamesTheJobOfASwitchedTask) {
  const auto body = [&]() -> task<> {
    co_await pool.schedule();
    co_await stall(log);
  };
  expect_warning_about(body(), other);
}

TEST_F(Stall, NamesAJobWhoseChildHasJustComeBackFromAnotherPool) {
  const auto body = [&]() -> task<> {
    co_await switch_to(other);
    co_await stall(log);
  };
  expect_warning_about(body(), pool);
}

TEST_F(Stall, IsNeverReportedBeforeTheThresholdAndThenOnlyOnce) {
  threads.wait_until_blocked();  // So the watchdog has no reading of the clock in hand.
  const weft::time_point began = weft::now();
  const stuck_job stuck(pool);
  EXPECT_THAT(log.wait_for(1), ElementsAre(HasSubstr("a job without a name")));
  EXPECT_GE(weft::now() - began, 10ms);
  EXPECT_THAT(threads.wait_until_blocked(), Each(weft::time_point::max()));
  EXPECT_EQ(log.lines().size(), 1U);
  EXPECT_EQ(pool.stats().stall_count, 1);
}

TEST_F(Stall, IsReportedAgainForTheNextJobOfAWorkerThatNeverSlept) {
  stuck_job first(pool);
  log.wait_for(1);
  const weft::future<> second = pool.submit([&] {
    while (pool.stats().stall_count < 2) std::this_thread::yield();
  });
  EXPECT_THAT(threads.wait_until_blocked(), Each(weft::time_point::max()));
  first.release();
  second.wait();
  EXPECT_EQ(pool.stats().stall_count, 2);
}

TEST_F(Stall, ASuspendedTaskIsNone) {
  weft::work_stealing_pool patient({.threads = 1, .stall_threshold = 1h});
  const weft::time_point wake_up = weft::now() + 3h;
  patient.spawn(weft::sleep_until(wake_up));
  // A warning to come would be the watchdog's timeout, as it is for the stuck job below.
  EXPECT_EQ(threads.wait_until_blocked().at(0), wake_up);
  EXPECT_EQ(patient.stats().stall_count, 0);

  const stuck_job stuck(patient);
  EXPECT_LT(threads.wait_until_blocked().at(0), wake_up);
}

TEST_F(Stall, AThresholdOfZeroTurnsItOffAndANegativeOneIsRefused) {
  weft::work_stealing_pool silent({.threads = 1, .stall_threshold = 0s});
  const stuck_job unwatched(silent);
  const stuck_job watched(pool);
  EXPECT_THAT(log.wait_for(1), ElementsAre(HasSubstr("'cpu'")));
  EXPECT_THAT(threads.wait_until_blocked(), Each(weft::time_point::max()));
  EXPECT_EQ(silent.stats().stall_count, 0);
  EXPECT_THROW(weft::work_stealing_pool({.stall_threshold = -1s}), std::invalid_argument);
}

}  // namespace
}  // namespace diagnostics::stall_tests
