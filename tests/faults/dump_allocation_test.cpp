#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <new>
#include <string>

#include <weft/weft.hpp>

#include "faults/heap.hpp"

namespace weft::testing::dump_allocation_tests {
namespace {

using ::testing::HasSubstr;

task<> upgrade(shared_mutex& lock) {
  const auto reading = co_await lock.lock_shared();
  const auto writing = co_await lock.lock();
}

TEST(DumpAllocation, ThereIsNoneForEachUnstartedJob) {
  if (!heap::is_watched()) GTEST_SKIP() << "under a sanitizer";
  test_executor test;
  const job_options options{.name = "a name that a string keeps on the heap"};
  for (int i = 0; i < 10'000; ++i) {
    test.execute([] {}, options);
    test.schedule_after(std::chrono::seconds(i), [] {}, options);
  }
  heap::allocations.begin(100, fault_injector::for_good);
  const std::string text = dump_tasks(test);
  EXPECT_FALSE(heap::allocations.end());
  EXPECT_THAT(text, HasSubstr("10000 x job"));
}

TEST(DumpAllocation, AnyMayFailWhileThereIsADeadlock) {
  if (!heap::is_watched()) GTEST_SKIP() << "under a sanitizer";
  shared_mutex lock;
  test_executor test;
  test.spawn(upgrade(lock));
  test.run_until_idle();
  test.execute([] {});
  std::string text;
  for (std::int64_t granted = 0; text.empty(); ++granted) {
    heap::allocations.begin(granted, 1);
    try {
      text = dump_tasks(test);
      EXPECT_FALSE(heap::allocations.end());
    } catch (const std::bad_alloc&) {
      EXPECT_TRUE(heap::allocations.end());
    }
  }
  EXPECT_THAT(text, HasSubstr("queued\ndeadlock:\n"));
}

TEST(DumpAllocation, AReaderGetsInWithoutMemoryForItsRecord) {
  if (!heap::is_watched()) GTEST_SKIP() << "under a sanitizer";
  shared_mutex lock;
  auto first = lock.try_lock_shared();
  heap::allocations.begin(0, 1);
  auto second = lock.try_lock_shared();
  EXPECT_TRUE(heap::allocations.end());
  first.unlock();
  EXPECT_FALSE(lock.try_lock());
  second.unlock();
  EXPECT_TRUE(lock.try_lock());
}

}  // namespace
}  // namespace weft::testing::dump_allocation_tests
