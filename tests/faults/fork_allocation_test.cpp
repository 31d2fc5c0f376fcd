#include <gtest/gtest.h>

#include <array>
#include <span>

#include <weft/weft.hpp>

#include "faults/heap.hpp"

namespace weft::testing::fork_allocation_tests {
namespace {

task<int> square_of(int value) { co_return (value * value); }

/// Whether three tasks that are joined by `join` reach the heap, once their frames are cached.
template <class Join>
task<bool> allocates(Join join) {
  bool allocated = false;
  for (int round = 0; round < 2; ++round) {
    heap::allocations.begin(0, 0);  // Counts them, and refuses none.
    std::array tasks{square_of(1), square_of(2), square_of(3)};
    const auto squares = co_await join(std::span<task<int>>(tasks));
    allocated = heap::allocations.end();
    EXPECT_EQ(squares[2], 9);
  }
  co_return allocated;
}

TEST(ForkAllocation, AJoinIntoTheCallersResultsNeedsNone) {
  if (!heap::is_watched() || !detail::frame_cache::enabled) GTEST_SKIP() << "under a sanitizer";
  std::array<int, 4> same{};
  std::array<long, 4> converted{};
  EXPECT_FALSE(sync_wait(allocates([&](auto tasks) { return when_all(tasks, same); })));
  EXPECT_FALSE(sync_wait(allocates([&](auto tasks) { return when_all(tasks, converted); })));
  EXPECT_TRUE(sync_wait(allocates([](auto tasks) { return when_all(tasks); })));
}

}  // namespace
}  // namespace weft::testing::fork_allocation_tests
