#include <optional>

#include "fixtures.hpp"

namespace weft::testing::when_any_tests {
namespace {

using WhenAny = virtual_time;

TEST_F(WhenAny, GivesTheFirstResultOnceTheLosersAreGone) {
  on_every_executor([]() -> task<> {
    const tracker held = make_tracker();
    auto [loser, winner] = co_await when_any(wait_for_ever(held), give_after(1us, 7));
    EXPECT_FALSE(loser.has_value());
    EXPECT_EQ(winner, 7);
    EXPECT_EQ(held.use_count(), 1);
  });
}

TEST_F(WhenAny, LetsALaterArmWinAgainstALongComputation) {
  on_every_executor([]() -> task<> {
    auto [endless, quick] = co_await when_any(fib(60), fib(5));
    EXPECT_FALSE(endless.has_value());
    EXPECT_EQ(quick, 5);
  });
}

TEST_F(WhenAny, KeepsEveryMessageThatWasTaken) {
  channel<int> left(1);
  channel<int> right(1);
  auto both = loop.spawn(when_any(left.receive(), right.receive()));
  loop.run_until_idle();
  ASSERT_TRUE(left.try_send(1));
  ASSERT_TRUE(right.try_send(2));
  const auto [first, second] = loop.block_on(both);
  EXPECT_EQ(first.value(), 1);
  EXPECT_EQ(second.value(), 2);
}

TEST_F(WhenAny, RethrowsAnExceptionThatComesFirst) {
  EXPECT_EQ(loop.block_on(outcome_of(when_any(wait_for_ever(), fail_after(1s, "first")))), "first");
}

TEST_F(WhenAny, ReportsAnExceptionWhenAnotherArmHasAValue) {
  const auto [winner, loser] =
      loop.block_on(when_any(give_after(1s, 1), shield(fail_after(2s, "loser"))));
  EXPECT_EQ(winner, 1);
  EXPECT_THAT(take_reported(), ElementsAre("loser"));
}

TEST_F(WhenAny, CancelsAndJoinsTheJobOfALosingFuture) {
  future<> job = loop.spawn(wait_for_ever());
  loop.block_on(when_any(sleep_for(1s), job));
  EXPECT_TRUE(job.is_ready());
}

TEST_F(WhenAny, ThrowsWhenCancelledBeforeAnyArmSucceeds) {
  auto race = loop.spawn(outcome_of(when_any(wait_for_ever(), sleep_for(1h))));
  loop.run_until_idle();
  race.cancel();
  EXPECT_EQ(loop.block_on(race), "cancelled");
  EXPECT_EQ(elapsed(), 0s);
}

TEST_F(WhenAny, LosesNoMessageInARaceBetweenThreads) {
  constexpr int messages = 1000;
  work_stealing_pool pool({.threads = 3});
  channel<int> left(0);
  channel<int> right(0);
  const auto produce = [](channel<int>& out) -> task<> {
    for (int i = 0; i < messages; ++i) co_await out.send(1);
  };
  const auto consume = [&]() -> task<int> {
    int received = 0;
    while (received < 2 * messages) {
      const auto [first, second] = co_await when_any(left.receive(), right.receive());
      received += static_cast<int>(first.has_value()) + static_cast<int>(second.has_value());
    }
    co_return received;
  };
  auto all = pool.spawn(when_all(consume(), produce(left), produce(right)));
  EXPECT_EQ(std::get<0>(all.get()), 2 * messages);
}

}  // namespace
}  // namespace weft::testing::when_any_tests
