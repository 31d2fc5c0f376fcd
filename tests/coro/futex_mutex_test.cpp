#include <gtest/gtest.h>

#include <thread>

#include <weft/coro/detail/futex_mutex.hpp>

#include "support/thread_watch.hpp"

namespace weft::testing::futex_mutex_tests {
namespace {

/// One that only yielded would keep a holder of lower priority off its CPU.
TEST(FutexMutex, AWaiterSleepsWhileABriefHolderIsHeldUp) {
  detail::futex_mutex lock;
  bool has_entered = false;
  std::jthread waiter;
  {
    const detail::brief_lock_guard held(lock);
    waiter = std::jthread([&] {
      const detail::lock_guard guard(lock);
      has_entered = true;
    });
    wait_until_other_threads_sleep();
    EXPECT_FALSE(has_entered);
  }
  waiter.join();
  EXPECT_TRUE(has_entered);
}

}  // namespace
}  // namespace weft::testing::futex_mutex_tests
