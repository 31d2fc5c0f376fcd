// Rule 8. Nothing happening is no event to wait for, so these tests watch for a span of real time.

#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <ctime>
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

  /// On a busy machine the threads may take several spans to fall asleep. One that polls never
  /// does.
  static bool falls_silent() {
    for (int span = 0; span < 20; ++span) {
      const std::int64_t before = context_switches_of_other_threads();
      std::this_thread::sleep_for(250ms);
      if (context_switches_of_other_threads() == before) return true;
    }
    return false;
  }

  static double share_of_a_core() {
    const std::clock_t before = std::clock();
    const time_point start = now();
    std::this_thread::sleep_for(400ms);
    const std::chrono::duration<double> passed = now() - start;
    return static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / passed.count();
  }

  gate unblock;
  work_stealing_pool pool{{.threads = 4, .stall_threshold = 0s}};
};

TEST_F(IdlePool, MakesNoWakeUpsAndUsesNoCpu) {
  EXPECT_TRUE(falls_silent());
  EXPECT_LT(share_of_a_core(), 0.02);
}

TEST_F(IdlePool, MakesNoWakeUpsForADistantTimer) {
  const future<> sleeper = pool.spawn(sleep_for(1h));
  EXPECT_TRUE(falls_silent());
  EXPECT_LT(share_of_a_core(), 0.02);
  EXPECT_EQ(pool.stats().pending_timer_count, 1);
}

TEST_F(IdlePool, UsesUnderTwoPercentOfACoreWhileOneTaskBlocks) {
  gate blocked;
  pool.execute([&] {
    blocked.open();
    unblock.wait();
  });
  blocked.wait();
  EXPECT_LT(share_of_a_core(), 0.02);
  unblock.open();
}

}  // namespace
}  // namespace weft::testing::idle_tests
