// With nothing to run, no thread spins or wakes: each sleeps in the kernel with no timeout, or
// until something is due. One that spins or polls shows as a hang. CPU time is left to the
// benchmark.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include <weft/weft.hpp>

#include "support/gate.hpp"
#include "support/sample_tasks.hpp"
#include "support/thread_watch.hpp"

namespace weft::testing::idle_tests {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::Ge;
using ::testing::SizeIs;

class IdlePool : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(pool.spawn(fib(15)).get(), 610); }

  /// Returns once a job holds a worker, which it does until the pool is destroyed.
  void block_a_worker() {
    gate blocked;
    pool.execute([&](const std::stop_token& token) {
      blocked.open();
      gate().wait(token);
    });
    blocked.wait();
  }

  /// Every worker and the watchdog sleep, and none wakes before `earliest`.
  void expect_no_wake_up_before(time_point earliest) const {
    EXPECT_THAT(threads.wait_until_blocked(), AllOf(SizeIs(workers + 1), Each(Ge(earliest))));
  }

  static constexpr int workers = 4;
  time_point start = now();
  thread_watch threads;
  work_stealing_pool pool{{.threads = workers, .stall_threshold = 1h}};
};

TEST_F(IdlePool, MakesNoWakeUps) { expect_no_wake_up_before(time_point::max()); }

TEST_F(IdlePool, MakesNoWakeUpsForADistantTimer) {
  const future<> sleeper = pool.spawn(sleep_for(1h));
  expect_no_wake_up_before(start + 1h);
  EXPECT_EQ(pool.stats().pending_timer_count, 1);
}

TEST_F(IdlePool, MakesNoWakeUpsWhileOneTaskBlocks) {
  block_a_worker();
  expect_no_wake_up_before(start + 1h);  // The stall warning.
}

TEST_F(IdlePool, ServesATimerThatABlockedTaskArmsAfterTheSilence) {
  const auto arm_and_block = [&] {
    expect_no_wake_up_before(start + 1h);  // The main thread counts in place of this one.
    gate fired;
    pool.schedule_after(1ms, [&] { fired.open(); });
    fired.wait();
  };
  pool.submit(arm_and_block).get();
}

TEST_F(IdlePool, ServesATimerThatAnotherThreadGivesToABlockedWorker) {
  block_a_worker();
  // Outside threads take the workers' wheels in rotation.
  for (int i = 0; i < workers; ++i) {
    expect_no_wake_up_before(start + 1h);
    std::thread([&] { EXPECT_EQ(pool.schedule_after(1ms, [i] { return i; }).get(), i); }).join();
  }
}

}  // namespace
}  // namespace weft::testing::idle_tests
