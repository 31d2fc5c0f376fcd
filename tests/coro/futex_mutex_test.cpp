#include <gtest/gtest.h>
#include <sys/resource.h>

#include <thread>

#include <weft/coro/detail/futex_mutex.hpp>

namespace weft::testing::futex_mutex_tests {
namespace {

/// How often the process's threads have gone to sleep. A yield does not count.
long sleeps() {
  rusage used{};
  ::getrusage(RUSAGE_SELF, &used);
  return used.ru_nvcsw;
}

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
    for (const long enough = sleeps() + 100; sleeps() < enough;) std::this_thread::yield();
    EXPECT_FALSE(has_entered);
  }
  waiter.join();
  EXPECT_TRUE(has_entered);
}

}  // namespace
}  // namespace weft::testing::futex_mutex_tests
