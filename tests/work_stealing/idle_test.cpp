// Rule 8. Nothing happening is no event to wait for, so these tests watch for a span of real time.
// They count wake-ups. What one costs depends on the machine, so CPU time is left to the benchmark.

#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include <weft/weft.hpp>

#include "support/gate.hpp"
#include "support/process.hpp"
#include "support/sample_tasks.hpp"
#include "support/thread_sanitizer.hpp"

namespace weft::testing::idle_tests {
namespace {

using namespace std::chrono_literals;

class IdlePool : public ::testing::Test {
 protected:
  void SetUp() override {
    if (under_thread_sanitizer) GTEST_SKIP() << "ThreadSanitizer has a thread that wakes by itself";
    ASSERT_EQ(pool.spawn(fib(15)).get(), 610);
  }

  /// Returns once a job holds a worker, which it does until the pool is destroyed.
  void block_a_worker() {
    gate blocked;
    pool.execute([&](const std::stop_token& token) {
      blocked.open();
      gate().wait(token);
    });
    blocked.wait();
  }

  static constexpr int workers = 4;
  work_stealing_pool pool{{.threads = workers, .stall_threshold = 1h}};
};

TEST_F(IdlePool, MakesNoWakeUps) { EXPECT_TRUE(other_threads_fall_silent()); }

TEST_F(IdlePool, MakesNoWakeUpsForADistantTimer) {
  const future<> sleeper = pool.spawn(sleep_for(1h));
  EXPECT_TRUE(other_threads_fall_silent());
  EXPECT_EQ(pool.stats().pending_timer_count, 1);
}

TEST_F(IdlePool, MakesNoWakeUpsWhileOneTaskBlocks) {
  block_a_worker();
  EXPECT_TRUE(other_threads_fall_silent());
}

TEST_F(IdlePool, ServesATimerThatABlockedTaskArmsAfterTheSilence) {
  const auto arm_and_block = [&] {
    EXPECT_TRUE(other_threads_fall_silent());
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
    EXPECT_TRUE(other_threads_fall_silent());
    std::thread([&] { EXPECT_EQ(pool.schedule_after(1ms, [i] { return i; }).get(), i); }).join();
  }
}

}  // namespace
}  // namespace weft::testing::idle_tests
