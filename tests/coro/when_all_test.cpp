#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "fixtures.hpp"

namespace weft::testing::when_all_tests {
namespace {

using WhenAll = virtual_time;

template <class T>
task<T> after_a_yield(T value) {
  co_await yield();
  co_return std::forward<T>(value);
}

task<> count(std::atomic<int>& calls) {
  ++calls;
  co_return;
}

TEST_F(WhenAll, GivesATupleOfMixedResults) {
  on_every_executor([]() -> task<> {
    int target = 0;
    auto [number, nothing, owned, reference] =
        co_await when_all(fib(12), sleep_for(1us), after_a_yield(std::make_unique<int>(4)),
                          after_a_yield<int&>(target));
    static_assert(std::is_same_v<decltype(nothing), std::monostate>);
    EXPECT_EQ(number, 144);
    EXPECT_EQ(*owned, 4);
    EXPECT_EQ(&reference, &target);
  });
}

TEST_F(WhenAll, TakesOneAwaitableOrNone) {
  on_every_executor([]() -> task<> {
    auto [only] = co_await when_all(fib(6));
    EXPECT_EQ(only, 8);
    co_await when_all();
    const std::vector<int> none = co_await when_all(std::vector<task<int>>());
    EXPECT_THAT(none, IsEmpty());
    std::array<task<int>, 0> empty;
    co_await when_all(empty);
  });
}

TEST_F(WhenAll, GivesAVectorInTheOrderOfItsChildren) {
  on_every_executor([]() -> task<> {
    std::vector<task<int>> numbers;
    std::vector<task<bool>> flags;
    std::vector<task<std::unique_ptr<int>>> owners;
    for (int i = 0; i < 3; ++i) {
      numbers.push_back(give_after(300us - i * 100us, i));
      flags.push_back(after_a_yield(i != 1));
      owners.push_back(after_a_yield(std::make_unique<int>(i)));
    }
    auto [given, truths, owned] =
        co_await when_all(when_all(numbers), when_all(flags), when_all(std::move(owners)));
    EXPECT_EQ(given, std::vector({0, 1, 2}));
    EXPECT_EQ(truths, std::vector({true, false, true}));
    EXPECT_EQ(*owned.at(2), 2);
  });
}

TEST_F(WhenAll, RunsEveryChildOfAVectorOrArrayWithoutResults) {
  on_every_executor([]() -> task<> {
    std::atomic<int> calls = 0;
    std::vector<task<>> many(1000);
    for (task<>& each : many) each = count(calls);
    co_await when_all(std::move(many));
    std::array few{count(calls), count(calls)};
    co_await when_all(few);
    EXPECT_EQ(calls, 1002);
  });
}

TEST_F(WhenAll, GivesAnArrayForANamedArray) {
  on_every_executor([]() -> task<> {
    std::array children{give_after(200us, 1), give_after(1us, 2)};
    const std::array<int, 2> numbers = co_await when_all(children);
    EXPECT_THAT(numbers, ElementsAre(1, 2));
  });
}

TEST_F(WhenAll, RunsOnlyTheTasksOfASpan) {
  std::array children{give_after(2s, 1), give_after(1s, 2), give_after(1h, 3)};
  EXPECT_THAT(loop.block_on(when_all(std::span<task<int>>(children).first(2))), ElementsAre(1, 2));
  EXPECT_FALSE(children[0].valid());
  EXPECT_TRUE(children[2].valid());
}

TEST_F(WhenAll, GivesReferencesFromAVectorAndAnArray) {
  int target = 0;
  std::vector<task<int&>> vector;
  vector.push_back(after_a_yield<int&>(target));
  std::array array{after_a_yield<int&>(target)};
  EXPECT_EQ(&loop.block_on(when_all(vector)).at(0).get(), &target);
  EXPECT_EQ(&loop.block_on(when_all(array)).at(0).get(), &target);
}

TEST_F(WhenAll, BorrowsNamedFutures) {
  std::vector<future<int>> futures;
  futures.push_back(loop.spawn(give_after(2s, 1)));
  futures.push_back(loop.spawn(give_after(1s, 2)));
  EXPECT_EQ(loop.block_on(when_all(futures)), std::vector({1, 2}));
  ASSERT_EQ(futures.size(), 2);
  EXPECT_TRUE(futures[0].is_ready());
}

TEST_F(WhenAll, WaitsSideBySide) {
  loop.block_on(when_all(sleep_for(1s), sleep_for(3s), sleep_for(2s)));
  EXPECT_EQ(elapsed(), 3s);
}

TEST_F(WhenAll, AnExceptionCancelsTheSiblingsAndWaitsForThem) {
  on_every_executor([]() -> task<> {
    const tracker held = make_tracker();
    const std::string outcome = co_await outcome_of(
        when_all(wait_for_ever(held), fail_after(1us, "first"), wait_for_ever(held)));
    EXPECT_EQ(outcome, "first");
    EXPECT_EQ(held.use_count(), 1);
    const std::int64_t parent_goes_on = co_await fib(10);
    EXPECT_EQ(parent_goes_on, 55);
  });
}

TEST_F(WhenAll, FreesTheResultsOfSiblingsWhenOneThrows) {
  const tracker held = make_tracker();
  EXPECT_THROW(loop.block_on(when_all(after_a_yield(held), fail_after(1s, "late"))),
               std::runtime_error);
  EXPECT_EQ(held.use_count(), 1);
}

TEST_F(WhenAll, RethrowsTheFirstExceptionAndReportsTheNext) {
  auto both = when_all(shield(fail_after(2s, "second")), fail_after(1s, "first"));
  EXPECT_EQ(loop.block_on(outcome_of(std::move(both))), "first");
  EXPECT_THAT(take_reported(), ElementsAre("second"));
}

TEST_F(WhenAll, PrefersARealErrorToTheCancellationBeforeIt) {
  auto both = when_all(wait_for_ever(), shield(fail_after(2s, "in clean-up")));
  EXPECT_EQ(loop.block_on(outcome_of(with_timeout(std::move(both), 1s))), "in clean-up");
}

TEST_F(WhenAll, StartsNoChildInACancelledTask) {
  on_every_executor([]() -> task<> {
    std::atomic<int> calls = 0;
    const std::string outcome =
        co_await outcome_of(with_stop_token(when_all(count(calls), count(calls)), stopped_token()));
    EXPECT_EQ(outcome, "cancelled");
    EXPECT_EQ(calls, 0);
  });
}

TEST_F(WhenAll, StartsNoChildIfOneIsEmpty) {
  std::atomic<int> calls = 0;
  EXPECT_THROW(loop.block_on(when_all(count(calls), task<>())), std::logic_error);
  EXPECT_EQ(calls, 0);
}

TEST_F(WhenAll, RefusesToRunOneTaskTwice) {
  task<std::int64_t> once = fib(1);
  EXPECT_THROW(loop.block_on(when_all(once, once)), std::logic_error);
  auto both = when_all(fib(1), fib(2));
  loop.block_on(both);
  EXPECT_THROW(loop.block_on(both), std::logic_error);
}

using WhenAllIntoResults = virtual_time;

/// Counts the ways to write `sum` as a sequence of ones, twos and threes, with forks of each width
/// from none to three.
task<int> compositions(int sum) {
  const auto fits = [sum](int part) { return part <= sum; };
  const auto rest = [sum](int part) { return compositions(sum - part); };
  auto children = std::views::iota(1, 4) | std::views::filter(fits) | std::views::transform(rest);
  std::array<int, 3> room{};
  const std::span<int> found = co_await when_all(children, room);
  co_return found.empty() ? 1 : std::reduce(found.begin(), found.end());
}

TEST_F(WhenAllIntoResults, RunsTheTasksThatAViewMakes) {
  on_every_executor([]() -> task<> {
    const int ways = co_await compositions(16);
    EXPECT_EQ(ways, 10'609);
  });
}

TEST_F(WhenAllIntoResults, KeepsTheOrderOfAWideForkAndLeavesTheRestAlone) {
  on_every_executor([]() -> task<> {
    std::vector<task<int>> tasks;
    std::vector<int> expected;
    for (int i = 0; i < 1000; ++i) {
      tasks.push_back(after_a_yield(i));
      expected.push_back(i);
    }
    expected.push_back(-1);
    std::vector<int> results(1001, -1);
    const std::span<int> filled = co_await when_all(tasks, results);
    EXPECT_EQ(filled.data(), results.data());
    EXPECT_EQ(filled.size(), 1000);
    EXPECT_EQ(results, expected);
    EXPECT_FALSE(tasks.back().valid());
  });
}

TEST_F(WhenAllIntoResults, AssignsWhatCannotBeWrittenInPlace) {
  const tracker old = make_tracker();
  const tracker fresh = make_tracker();
  std::array trackers{after_a_yield(fresh)};
  std::array held{old};
  loop.block_on(when_all(trackers, held));
  EXPECT_EQ(old.use_count(), 1);
  EXPECT_EQ(fresh.use_count(), 2);

  std::array owners{after_a_yield(std::make_unique<int>(4))};
  std::array<std::unique_ptr<int>, 1> owned;
  loop.block_on(when_all(owners, owned));
  EXPECT_EQ(*owned[0], 4);

  int target = 0;
  std::array references{after_a_yield<int&>(target)};
  std::array<std::optional<std::reference_wrapper<int>>, 1> referred;
  loop.block_on(when_all(references, std::span(referred)));
  EXPECT_TRUE(referred[0].has_value() && &referred[0]->get() == &target);
}

task<int> fail_with_no_number() {
  co_await fail_after(2s, "second");
  co_return 0;
}

template <class Result>
void expect_only_the_first_result(test_executor& loop) {
  std::array tasks{give_after(1s, 1), fail_with_no_number(), give_after(1h, 3)};
  std::array<Result, 3> results{-1, -1, -1};
  EXPECT_EQ(loop.block_on(outcome_of(when_all(tasks, results))), "second");
  EXPECT_THAT(results, ElementsAre(1, -1, -1));
}

TEST_F(WhenAllIntoResults, AnExceptionCancelsTheSiblingsAndKeepsTheResultsSoFar) {
  expect_only_the_first_result<int>(loop);
  expect_only_the_first_result<std::optional<int>>(loop);
  EXPECT_EQ(elapsed(), 4s);
}

TEST_F(WhenAllIntoResults, FreesTheTasksThatItDoesNotRun) {
  const tracker held = make_tracker();
  const auto make = [&](int index) {
    if (index == 3) throw std::runtime_error("in the view");
    return index == 5 ? task<tracker>() : after_a_yield(held);
  };
  const auto tasks = [&](int first, int last) {
    return std::views::iota(first, last) | std::views::transform(make);
  };
  std::array<tracker, 2> results;
  EXPECT_THROW((void)when_all(tasks(0, 3), results), std::length_error);
  EXPECT_THROW((void)when_all(tasks(2, 4), results), std::runtime_error);
  EXPECT_THROW((void)when_all(tasks(4, 6), results), std::logic_error);
  (void)when_all(tasks(0, 2), results);
  auto cancelled = with_stop_token(when_all(tasks(0, 2), results), stopped_token());
  EXPECT_EQ(loop.block_on(outcome_of(std::move(cancelled))), "cancelled");
  EXPECT_EQ(held.use_count(), 1);
}

task<int> add_one(int value) { co_return value + 1; }

TEST_F(WhenAllIntoResults, JoinsWorkThatHasBegunEvenInACancelledTask) {
  future<int> job = loop.spawn(give_after(1h, 1));
  std::array tasks{with_timeout(job, 2h), add_one(1)};
  std::array<std::optional<int>, 2> results;
  auto nested = when_all(when_all(tasks, results), sleep_for(1s));
  EXPECT_EQ(loop.block_on(outcome_of(with_stop_token(std::move(nested), stopped_token()))),
            "cancelled");
  EXPECT_TRUE(job.is_ready());
  EXPECT_THAT(results, ElementsAre(std::nullopt, std::nullopt));
}

TEST_F(WhenAllIntoResults, RunsOnce) {
  std::array tasks{add_one(1)};
  std::array<int, 1> results{};
  auto all = when_all(tasks, results);
  EXPECT_THAT(loop.block_on(all), ElementsAre(2));
  EXPECT_THROW(loop.block_on(all), std::logic_error);
  EXPECT_THROW((void)when_all(tasks, results), std::logic_error);
}

}  // namespace
}  // namespace weft::testing::when_all_tests
