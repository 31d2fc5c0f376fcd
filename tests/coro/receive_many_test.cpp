#include <algorithm>
#include <memory>
#include <ranges>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "fixtures.hpp"
#include "sync_fixtures.hpp"

namespace weft::testing::receive_many_tests {
namespace {

using ReceiveMany = virtual_time;
using UnboundedChannel = virtual_time;

task<std::vector<int>> drain(channel<int>& in, int limit) {
  std::vector<int> all;
  for (;;) {
    const std::vector<int> some = co_await in.receive_many(limit);
    if (some.empty()) co_return all;
    EXPECT_LE(std::ssize(some), limit);
    all.insert(all.end(), some.begin(), some.end());
  }
}

task<> fill_and_close(channel<int>& out, int count) {
  for (int i = 0; i < count; ++i) co_await out.send(i);
  out.close();
}

/// Its move throws while its number is the `broken` one.
struct fragile {
  fragile(int number, const int& broken) : number(number), broken(&broken) {}
  fragile(fragile&& other) noexcept(false) : number(other.number), broken(other.broken) {
    if (number == *broken) throw std::runtime_error("move failed");
  }

  int number;
  const int* broken;
};

TEST_F(UnboundedChannel, NeverMakesASenderWait) {
  static_assert(!std::is_default_constructible_v<channel<int>>);
  channel<int> pipe(unbounded);
  loop.block_on(fill_and_close(pipe, 10'000));
  EXPECT_EQ(pipe.size(), 10'000);
  EXPECT_TRUE(std::ranges::equal(loop.block_on(drain(pipe, 999)), std::views::iota(0, 10'000)));
}

TEST_F(UnboundedChannel, IsNotWhatEmptyBracesMake) {
  channel<int> pipe({});
  EXPECT_FALSE(pipe.try_send(1));
}

TEST_F(ReceiveMany, TakesTheBufferAndThenWaitingSendersUpToItsLimit) {
  for (const int capacity : {0, 2}) {
    channel<int> pipe(capacity);
    std::vector<future<>> senders(7);
    for (int i = 0; i < 7; ++i) senders[i] = loop.spawn(pipe.send(i));
    loop.run_until_idle();
    senders[3].cancel();
    EXPECT_THAT(loop.block_on(pipe.receive_many(4)), ElementsAre(0, 1, 2, 4));
    EXPECT_EQ(pipe.size(), capacity);
    EXPECT_THAT(loop.block_on(pipe.receive_many(INT64_MAX)), ElementsAre(5, 6));
  }
}

TEST_F(ReceiveMany, WaitsInLineWithSingleReceives) {
  channel<std::unique_ptr<int>> pipe(0);
  auto first = loop.spawn(pipe.receive_many(9));
  auto second = loop.spawn(pipe.receive());
  auto third = loop.spawn(pipe.receive_many(9));
  loop.run_until_idle();
  EXPECT_THAT(dump_tasks(loop), HasSubstr("waits for channel receive at "));
  EXPECT_TRUE(pipe.try_send(std::make_unique<int>(1)));
  EXPECT_TRUE(pipe.try_send(std::make_unique<int>(2)));
  pipe.close();
  EXPECT_THAT(loop.block_on(first), ElementsAre(::testing::Pointee(1)));
  EXPECT_EQ(*loop.block_on(second).value(), 2);
  EXPECT_THAT(loop.block_on(third), IsEmpty());
}

TEST_F(ReceiveMany, TakesNothingIfItIsCancelledOrLoses) {
  channel<int> pipe(2);
  EXPECT_THROW(loop.block_on(with_timeout(pipe.receive_many(2), 1s)), timeout_error);
  EXPECT_FALSE(is_ready_arm(loop, pipe.receive_many(2)));
  ASSERT_TRUE(pipe.try_send(1) && pipe.try_send(2));
  EXPECT_THROW(loop.block_on(with_stop_token(pipe.receive_many(2), stopped_token())),
               cancelled_error);
  EXPECT_EQ(loop.block_on(select_biased(stopped_token(), pipe.receive_many(2))).index(), 0U);
  EXPECT_THAT(std::get<0>(loop.block_on(select(pipe.receive_many(2), sleep_for(1s)))),
              ElementsAre(1, 2));
}

TEST_F(ReceiveMany, StopsBeforeAValueWhoseMoveThrowsAndLosesNone) {
  int broken = -1;
  channel<fragile> pipe(3);
  for (int i = 0; i < 3; ++i) ASSERT_TRUE(pipe.try_send(fragile(i, broken)));
  broken = 1;
  EXPECT_EQ(loop.block_on(pipe.receive_many(3)).size(), 1U);
  EXPECT_EQ(loop.block_on(outcome_of(pipe.receive_many(3))), "move failed");
  broken = -1;
  EXPECT_EQ(loop.block_on(pipe.receive_many(3)).size(), 2U);
}

TEST_F(ReceiveMany, RefusesALimitOfZero) {
  channel<int> pipe(1);
  EXPECT_THROW(static_cast<void>(pipe.receive_many(0)), std::invalid_argument);
}

TEST_F(ReceiveMany, DeliversEachValueOnceOnEveryExecutor) {
  on_every_executor([]() -> task<> {
    for (const int capacity : {0, 1, 16}) {
      channel<int> pipe(capacity);
      auto [all, rest, sent] =
          co_await when_all(drain(pipe, 3), drain(pipe, 50), fill_and_close(pipe, 500));
      EXPECT_TRUE(std::ranges::is_sorted(all) && std::ranges::is_sorted(rest));
      all.insert(all.end(), rest.begin(), rest.end());
      std::ranges::sort(all);
      EXPECT_TRUE(std::ranges::equal(all, std::views::iota(0, 500))) << capacity;
    }
  });
}

}  // namespace
}  // namespace weft::testing::receive_many_tests
