#include <array>
#include <optional>
#include <span>
#include <vector>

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

TEST_F(WhenAny, FavoursNeitherOfTwoFullChannels) {
  on_every_executor([]() -> task<> {
    constexpr int rounds = 200;
    channel<int> left(1);
    channel<int> right(1);
    int from_left = 0;
    int from_right = 0;
    for (int i = 0; i < rounds; ++i) {
      if (left.size() == 0) co_await left.send(1);
      if (right.size() == 0) co_await right.send(1);
      const auto [first, second] = co_await when_any(left.receive(), right.receive());
      from_left += static_cast<int>(first.has_value());
      from_right += static_cast<int>(second.has_value());
    }
    EXPECT_GT(from_left, rounds / 4);
    EXPECT_GT(from_right, rounds / 4);
  });
}

using WhenAnyOfARange = virtual_time;

/// Each gives its position after its delay.
std::vector<task<int>> positions_after(std::initializer_list<std::chrono::nanoseconds> delays) {
  std::vector<task<int>> tasks;
  for (const auto delay : delays)
    tasks.push_back(give_after(delay, static_cast<int>(tasks.size())));
  return tasks;
}

TEST_F(WhenAnyOfARange, GivesTheIndexAndTheValueOfTheWinner) {
  on_every_executor([]() -> task<> {
    std::vector<task<int>> tasks = positions_after({1h, 1h, 1us, 1h});
    const when_any_result<int> first = co_await when_any(tasks);
    EXPECT_EQ(first.index, 2);
    EXPECT_THAT(first.values, ElementsAre(std::nullopt, std::nullopt, 2, std::nullopt));
  });
}

TEST_F(WhenAnyOfARange, MovesTheTasksOutOfASpanAndLeavesTheRest) {
  std::vector<task<int>> tasks = positions_after({1s, 3s, 2s});
  const when_any_result<int> first = loop.block_on(when_any(std::span(tasks).subspan(1)));
  EXPECT_EQ(first.index, 1);
  EXPECT_THAT(first.values, ElementsAre(std::nullopt, 2));
  EXPECT_TRUE(tasks[0].valid());
  EXPECT_FALSE(tasks[1].valid());
}

TEST_F(WhenAnyOfARange, CancelsAndJoinsTheJobsOfLosingFutures) {
  std::vector<future<int>> jobs;
  for (task<int>& each : positions_after({1h, 1s})) jobs.push_back(loop.spawn(std::move(each)));
  const when_any_result<int> first = loop.block_on(when_any(jobs));
  EXPECT_EQ(first.index, 1);
  EXPECT_THAT(first.values, ElementsAre(std::nullopt, 1));
  EXPECT_TRUE(jobs[0].is_ready());
  EXPECT_EQ(elapsed(), 1s);
}

TEST_F(WhenAnyOfARange, KeepsEveryMessageAndCanBeRepeatedOverTheSameReceives) {
  std::array<channel<int>, 3> all{channel<int>(1), channel<int>(1), channel<int>(1)};
  const std::vector receives{all[0].receive(), all[1].receive(), all[2].receive()};
  auto waiting = loop.spawn(when_any(receives));
  loop.run_until_idle();
  ASSERT_TRUE(all[2].try_send(2));
  ASSERT_TRUE(all[0].try_send(0));
  const auto both = loop.block_on(waiting);
  EXPECT_EQ(both.values.at(0).value(), 0);
  EXPECT_FALSE(both.values.at(1).has_value());
  EXPECT_EQ(both.values.at(2).value(), 2);
  EXPECT_NE(both.index, 1);

  ASSERT_TRUE(all[1].try_send(1));
  EXPECT_EQ(loop.block_on(when_any(receives)).index, 1);
}

TEST_F(WhenAnyOfARange, RefusesAnEmptyOne) {
  EXPECT_THROW(static_cast<void>(when_any(positions_after({}))), std::invalid_argument);
}

TEST_F(WhenAnyOfARange, RethrowsAnExceptionUnlessAnotherArmHasAValue) {
  const auto outcome_beside_a_failure = [&](task<> other) {
    std::vector<task<>> arms;
    arms.push_back(std::move(other));
    arms.push_back(shield(fail_after(2s, "failed")));
    return loop.block_on(outcome_of(when_any(std::move(arms))));
  };
  EXPECT_EQ(outcome_beside_a_failure(wait_for_ever()), "failed");
  EXPECT_EQ(outcome_beside_a_failure(awaiting(sleep_for(1s))), "done");
  EXPECT_THAT(take_reported(), ElementsAre("failed"));
}

TEST_F(WhenAnyOfARange, PassesCancellationToEveryArm) {
  auto race = loop.spawn(when_any(positions_after({1h, 2h})));
  loop.run_until_idle();
  race.cancel();
  EXPECT_THROW(loop.block_on(race), cancelled_error);
  EXPECT_EQ(elapsed(), 0s);
  EXPECT_EQ(loop.stats().pending_timer_count, 0);
}

}  // namespace
}  // namespace weft::testing::when_any_tests
