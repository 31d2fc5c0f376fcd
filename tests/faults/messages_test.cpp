// A call that finds no memory has no effect, so it can be made again.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <new>
#include <vector>

#include <weft/coro/broadcast.hpp>
#include <weft/coro/watch.hpp>
#include <weft/weft.hpp>

#include "faults/heap.hpp"

namespace weft::testing::messages_tests {
namespace {

class MessagesWithoutMemory : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!heap::is_watched()) GTEST_SKIP() << "the sanitizer keeps operator new to itself";
  }
};

/// Calls `step` with its first allocation failing, then with its second, until it succeeds.
template <class Step>
void fail_each_allocation(Step step) {
  for (std::int64_t granted = 0;; ++granted) {
    heap::allocations.begin(granted, 1);
    try {
      step();
      heap::allocations.end();
      EXPECT_GT(granted, 0);
      return;
    } catch (const std::bad_alloc&) {
      heap::allocations.end();
    }
  }
}

TEST_F(MessagesWithoutMemory, ABroadcastAndAWatchChangeOnlyIfTheCallSucceeds) {
  broadcast<int> news(1);
  watch<int> level(0);
  broadcast<int>::subscriber source;
  fail_each_allocation([&] { source = news.subscribe(); });
  EXPECT_EQ(news.subscriber_count(), 1);

  constexpr int count = 100;  // Enough for the storage to need another block.
  for (int i = 1; i <= count; ++i) {
    fail_each_allocation([&] { news.send(i); });
    fail_each_allocation([&] { level.update([](int value) { return value + 1; }); });
  }
  const auto [value, missed] = source.try_receive().value();
  EXPECT_EQ(value, count);
  EXPECT_EQ(missed, count - 1);
  EXPECT_EQ(level.get(), count);
}

task<bool> receives_without_memory(channel<int>& pipe) {
  heap::allocations.begin(0, 1);
  try {
    static_cast<void>(co_await pipe.receive_many(9));
  } catch (const std::bad_alloc&) {
    co_return !heap::allocations.end();
  }
  co_return true;
}

TEST_F(MessagesWithoutMemory, ReceiveManyLeavesTheValuesInTheChannel) {
  test_executor loop;
  channel<int> pipe(unbounded);
  ASSERT_TRUE(pipe.try_send(1) && pipe.try_send(2));
  EXPECT_FALSE(loop.block_on(receives_without_memory(pipe)));
  EXPECT_THAT(loop.block_on(pipe.receive_many(9)), ::testing::ElementsAre(1, 2));
}

}  // namespace
}  // namespace weft::testing::messages_tests
