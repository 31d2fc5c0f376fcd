#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include <weft/coro/detail/steal_deque.hpp>

#include "support/thread_sanitizer.hpp"

namespace weft::testing::deque_tests {
namespace {

using counter = std::atomic<int>;

/// As in a sandbox that denies `membarrier`.
struct without_heavy_fence : detail::native_atomics {
  static bool has_heavy_fence() noexcept { return false; }
  static void heavy_fence() noexcept { ADD_FAILURE() << "used a fence that is denied"; }
};

struct counting_heavy_fences : detail::native_atomics {
  static bool has_heavy_fence() noexcept { return true; }
  static void heavy_fence() noexcept { ++count; }
  static inline int count = 0;
};

template <class Deque>
void push(Deque& deque, counter* first, int count) {
  if (!deque.has_room(count)) deque.reserve(count);
  deque.push(count, [newest = first + count]() mutable { return --newest; });
}

/// The owner pushes and pops in bursts, on a deque of two slots, against more thieves than cores.
template <class Atomics>
void expect_each_item_is_taken_once() {
  constexpr int items = thinned(1'000'000);
  std::vector<counter> taken(items);
  detail::steal_deque<counter, Atomics> deque(2, 1);
  std::atomic<int> stolen = 0;
  {
    std::vector<std::jthread> thieves(std::min(std::thread::hardware_concurrency(), 16U) + 2);
    for (std::jthread& thief : thieves) {
      thief = std::jthread([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          if (counter* const item = deque.steal()) {
            ++*item;
            ++stolen;
          } else {
            std::this_thread::yield();
          }
        }
      });
    }
    // The first item is left to the thieves, so the bursts begin with one of them running.
    push(deque, taken.data(), 1);
    while (stolen == 0) std::this_thread::yield();
    for (int next = 1, burst = 0; next < items; ++burst) {
      const int count =
          std::min(burst % 1000 == 999 ? (burst / 1000) + 1 : (burst % 3) + 1, items - next);
      push(deque, &taken[next], count);
      next += count;
      if (burst % 8 == 0) deque.fence_all();
      if (burst % 2 == 1) deque.fence_oldest();
      if (burst % 4 == 0 && next < items) continue;
      while (counter* const item = deque.pop()) ++*item;
    }
  }
  EXPECT_EQ(std::ranges::count(taken, 1, [](const counter& each) { return each.load(); }), items);
  EXPECT_TRUE(deque.certainly_empty());
}

TEST(StealDeque, GivesEachOfAMillionItemsToExactlyOneThread) {
  expect_each_item_is_taken_once<detail::native_atomics>();
}

TEST(StealDeque, GivesEachItemToExactlyOneThreadWithoutMembarrier) {
  expect_each_item_is_taken_once<without_heavy_fence>();
}

TEST(StealDeque, AWideForkCostsNoHeavyFenceAndManyNarrowOnesCostOne) {
  std::vector<counter> items(64);
  detail::steal_deque<counter, counting_heavy_fences> deque;
  const auto fences_to_steal_all = [&] {
    const int before = counting_heavy_fences::count;
    for (counter& item : items) {
      EXPECT_FALSE(deque.certainly_empty());
      EXPECT_EQ(deque.steal(), &item);
    }
    EXPECT_TRUE(deque.certainly_empty());
    return counting_heavy_fences::count - before;
  };
  const auto push_singly = [&] {
    for (counter& item : items) push(deque, &item, 1);
    deque.fence_oldest();
  };
  push(deque, items.data(), 64);
  EXPECT_EQ(fences_to_steal_all(), 0);
  push_singly();
  EXPECT_EQ(fences_to_steal_all(), 1);
  push_singly();
  deque.fence_all();
  EXPECT_EQ(fences_to_steal_all(), 0);
}

TEST(StealDeque, GivesTheOwnerTheNewestAndThievesTheOldestAcrossGrowth) {
  std::vector<counter> items(20);
  detail::steal_deque<counter> deque(2, 1);
  push(deque, items.data(), 2);
  EXPECT_EQ(deque.steal(), items.data());
  for (int i = 2; i < 20; ++i) push(deque, &items[i], 1);
  for (int i = 1; i < 10; ++i) EXPECT_EQ(deque.steal(), &items[i]);
  for (int i = 19; i >= 10; --i) EXPECT_EQ(deque.pop(), &items[i]);
  EXPECT_EQ(deque.pop(), nullptr);
  EXPECT_EQ(deque.steal(), nullptr);
  EXPECT_FALSE(deque.take_back());
  EXPECT_EQ(deque.size_hint(), 0);
}

}  // namespace
}  // namespace weft::testing::deque_tests
