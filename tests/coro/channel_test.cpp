#include <algorithm>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

#include "fixtures.hpp"

namespace weft::testing::channel_tests {
namespace {

using Channel = virtual_time;

task<std::vector<int>> drain(channel<int>& in) {
  std::vector<int> values;
  for (;;) {
    const std::optional<int> value = co_await in.receive();
    if (!value) co_return values;
    values.push_back(*value);
  }
}

/// Its move throws while `broken` is set.
class fragile {
 public:
  explicit fragile(const bool& broken) : broken_(&broken) {}
  fragile(fragile&& other) noexcept(false) : broken_(other.broken_) {
    if (*broken_) throw std::runtime_error("move failed");
  }

 private:
  const bool* broken_;
};

TEST_F(Channel, MakesSendersWaitAtItsCapacityAndServesThemInOrder) {
  channel<int> pipe(2);
  std::vector<future<>> senders(5);
  for (int i = 0; i < 5; ++i) senders[i] = loop.spawn(pipe.send(i));
  loop.run_until_idle();
  EXPECT_EQ(pipe.size(), 2);
  EXPECT_EQ(std::ranges::count_if(senders, &future<>::is_ready), 2);
  for (int i = 0; i < 5; ++i) EXPECT_EQ(loop.block_on(pipe.receive()), i);
}

TEST_F(Channel, ServesReceiversInOrderAndSkipsACancelledOne) {
  channel<int> pipe(0);
  std::vector<future<std::optional<int>>> receivers(3);
  for (auto& each : receivers) each = loop.spawn(pipe.receive());
  loop.run_until_idle();
  receivers[1].cancel();
  EXPECT_TRUE(pipe.try_send(1));
  EXPECT_TRUE(pipe.try_send(2));
  EXPECT_FALSE(pipe.try_send(3));
  EXPECT_EQ(loop.block_on(receivers[0]), 1);
  EXPECT_THROW(loop.block_on(receivers[1]), cancelled_error);
  EXPECT_EQ(loop.block_on(receivers[2]), 2);
}

TEST_F(Channel, DoesNotDeliverACancelledSend) {
  channel<int> pipe(0);
  EXPECT_THROW(loop.block_on(with_timeout(pipe.send(1), 1s)), timeout_error);
  EXPECT_EQ(pipe.try_receive(), std::nullopt);
}

TEST_F(Channel, CloseRefusesSendersAndLetsReceiversDrain) {
  channel<int> pipe(1);
  ASSERT_TRUE(pipe.try_send(1));
  future<> waiting = loop.spawn(pipe.send(2));
  loop.run_until_idle();
  pipe.close();
  pipe.close();
  EXPECT_TRUE(pipe.is_closed());
  EXPECT_THROW(loop.block_on(waiting), channel_closed_error);
  EXPECT_THROW(loop.block_on(pipe.send(3)), channel_closed_error);
  EXPECT_THROW(static_cast<void>(pipe.try_send(4)), channel_closed_error);
  EXPECT_THAT(loop.block_on(drain(pipe)), ElementsAre(1));
}

TEST_F(Channel, CarriesMoveOnlyValuesAndLeavesARefusedOneAlone) {
  channel<std::unique_ptr<int>> pipe(1);
  loop.block_on(pipe.send(std::make_unique<int>(1)));
  auto second = std::make_unique<int>(2);
  EXPECT_FALSE(pipe.try_send(std::move(second)));
  EXPECT_NE(second, nullptr);  // NOLINT(bugprone-use-after-move)
  EXPECT_EQ(*pipe.try_receive().value(), 1);
}

TEST_F(Channel, GivesAFailedMoveToTheSenderAndStaysUsable) {
  bool broken = false;
  channel<fragile> pipe(0);
  auto sender = loop.spawn(outcome_of(pipe.send(fragile(broken))));
  loop.run_until_idle();
  broken = true;
  EXPECT_FALSE(pipe.try_receive().has_value());
  EXPECT_EQ(loop.block_on(sender), "move failed");
  broken = false;
  const future<> next = loop.spawn(pipe.send(fragile(broken)));
  EXPECT_TRUE(loop.block_on(pipe.receive()).has_value());
}

TEST_F(Channel, RefusesANegativeCapacity) { EXPECT_THROW(channel<int>(-1), std::invalid_argument); }

TEST_F(Channel, DeliversEachValueOnceBetweenManyTasksOfTwoPools) {
  constexpr int each_sends = 500;
  work_stealing_pool producers({.threads = 2});
  thread_pool consumers({.core_threads = 2});
  for (const int capacity : {0, 1, 16}) {
    channel<int> pipe(capacity);
    const auto produce = [&](int producer) -> task<> {
      for (int i = 0; i < each_sends; ++i) co_await pipe.send((producer * each_sends) + i);
    };
    auto received = consumers.spawn(when_all(drain(pipe), drain(pipe)));
    producers.spawn(parallel_for(0, 4, produce)).get();
    pipe.close();

    auto [all, rest] = received.get();
    all.insert(all.end(), rest.begin(), rest.end());
    std::ranges::sort(all);
    EXPECT_TRUE(std::ranges::equal(all, std::views::iota(0, 4 * each_sends))) << capacity;
  }
}

}  // namespace
}  // namespace weft::testing::channel_tests
