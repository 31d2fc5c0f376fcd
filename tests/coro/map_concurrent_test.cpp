#include <atomic>
#include <memory>
#include <numeric>
#include <optional>
#include <random>
#include <ranges>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include <weft/coro/map_concurrent.hpp>

#include "generator_fixtures.hpp"

namespace weft::testing::map_concurrent_tests {
namespace {

using MapConcurrent = virtual_time;

task<int> after_seconds(int seconds) { return give_after(1s * seconds, seconds); }

TEST_F(MapConcurrent, KeepsTheOrderWhileCallsOverlap) {
  const std::vector<int> seconds{3, 1, 2, 4};
  run_scope(loop, [&](scope& children) -> task<> {
    generator<int> results = map_concurrent(children, seconds, 3, after_seconds);
    const std::vector<int> all = co_await collect(results);
    EXPECT_EQ(all, seconds);
  });
  EXPECT_EQ(elapsed(), 7s);  // The last starts once the first has been taken.
}

TEST_F(MapConcurrent, CopiesAResultThatPointsIntoItsElement) {
  const std::string text = *make_tracker();
  const auto texts = [&]() -> generator<std::string> { co_yield text; };
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): that is the subject.
  const auto same = [](const std::string& each) -> const std::string& { return each; };
  const auto same_later = [](const std::string& each) -> task<const std::string&> {
    co_return each;
  };
  run_scope(loop, [&](scope& children) -> task<> {
    generator<std::string> plain = map_concurrent(children, texts(), 2, same);
    generator<std::string> awaited = map_concurrent(children, std::move(plain), 2, same_later);
    const std::vector<std::string> all = co_await collect(awaited);
    EXPECT_THAT(all, ElementsAre(text));
  });
}

TEST_F(MapConcurrent, IsLazyAndRunsOnlyItsLimitAheadOfTheConsumer) {
  int calls = 0;
  run_scope(loop, [&](scope& children) -> task<> {
    generator<int> results =
        map_concurrent(children, std::views::iota(0), 3, [&calls](int) { return ++calls; });
    co_await sleep_for(1s);
    EXPECT_EQ(calls, 0);
    for (int taken = 1; taken < 4; ++taken) {
      co_await results.next();
      co_await sleep_for(1s);
      EXPECT_EQ(calls, taken + 3);
    }
  });
}

TEST_F(MapConcurrent, GivesAResultWhileItsSourceWaits) {
  run_scope(loop, [&](scope& children) -> task<> {
    generator<int> results = map_concurrent(children, count_slowly(2, 1h), 8, after_seconds);
    co_await results.next();
    EXPECT_EQ(elapsed(), 1h);
  });
  EXPECT_EQ(elapsed(), 1h);
}

generator<std::unique_ptr<int>> pointers() { co_yield std::make_unique<int>(4); }

TEST_F(MapConcurrent, TakesMoveOnlyValuesTemporaryRangesAndAToken) {
  run_scope(loop, [](scope& children) -> task<> {
    const auto pass = [](const std::stop_token&, std::unique_ptr<int> value) { return value; };
    generator<std::unique_ptr<int>> moved = map_concurrent(children, pointers(), 2, pass);
    const std::vector<std::unique_ptr<int>> all = co_await collect(moved);
    EXPECT_THAT(all, ElementsAre(::testing::Pointee(4)));

    const auto size_later = [](const std::string& text) -> task<std::size_t> {
      co_await sleep_for(1s);
      co_return text.size();
    };
    generator<std::size_t> sizes =
        map_concurrent(children, std::vector{std::string(40, 'x')}, 2, size_later);
    const std::vector<std::size_t> measured = co_await collect(sizes);
    EXPECT_THAT(measured, ElementsAre(40));
  });
}

task<int> fail_if_odd(int seconds) {
  co_await sleep_for(1s * seconds);
  if (seconds % 2 != 0) throw std::runtime_error("odd " + std::to_string(seconds));
  co_return seconds;
}

TEST_F(MapConcurrent, ThrowsInOrderCancelsTheRestAndReportsLaterErrors) {
  run_scope(loop, [](scope& children) -> task<> {
    generator<int> results = map_concurrent(children, std::vector{4, 3, 1, 100}, 4, fail_if_odd);
    const std::optional<int> first = co_await results.next();
    EXPECT_EQ(first, 4);
    const std::string second = co_await outcome_of(results.next());
    EXPECT_EQ(second, "odd 3");
  });
  EXPECT_EQ(elapsed(), 4s);
  EXPECT_THAT(take_reported(), ElementsAre("odd 1"));
}

TEST_F(MapConcurrent, ReportsTheErrorOfAResultThatNobodyTook) {
  run_scope(loop, [](scope& children) -> task<> {
    const auto attempt = [](int seconds) { return as_result(fail_if_odd(seconds)); };
    generator<result<int>> results = map_concurrent(children, std::vector{3, 1}, 2, attempt);
    const std::optional<result<int>> first = co_await results.next();
    EXPECT_FALSE(first->has_value());
  });
  EXPECT_THAT(take_reported(), ElementsAre("odd 1"));
}

TEST_F(MapConcurrent, ThrowsItsSourcesErrorAfterTheResultsBeforeIt) {
  run_scope(loop, [](scope& children) -> task<> {
    generator<int> results = map_concurrent(children, count_then_fail(2, 0s), 4, after_seconds);
    co_await results.next();
    const std::optional<int> second = co_await results.next();
    EXPECT_EQ(second, 1);
    const std::string third = co_await outcome_of(results.next());
    EXPECT_EQ(third, "source failed");
  });
}

TEST_F(MapConcurrent, DoesNotPassForCompleteWhenItsScopeIsCancelled) {
  run_scope(loop, [](scope& children) -> task<> {
    generator<int> results = map_concurrent(children, count_slowly(2, 1s), 4, after_seconds);
    co_await results.next();
    children.cancel();
    const std::string second = co_await shield(outcome_of(results.next()));
    EXPECT_EQ(second, "cancelled");
  });
}

TEST_F(MapConcurrent, IsAnArmOfSelectAndShowsInTheDump) {
  run_scope(loop, [&](scope& children) -> task<> {
    generator<int> results = map_concurrent(children, std::vector{5}, 1, after_seconds);
    const auto chosen = co_await select(results.next(children), sleep_for(1s));
    EXPECT_EQ(chosen.index(), 1U);
    EXPECT_THAT(dump_tasks(loop), HasSubstr("waits for a call of map_concurrent"));
    EXPECT_THAT(dump_tasks(loop), HasSubstr("give_after waits for sleep"));
    const std::vector<int> all = co_await collect(results);
    EXPECT_THAT(all, ElementsAre(5));
  });
}

TEST_F(MapConcurrent, RefusesALimitOfZero) {
  run_scope(loop, [](scope& children) -> task<> {
    EXPECT_THROW(static_cast<void>(map_concurrent(children, count_to(1), 0, after_seconds)),
                 std::invalid_argument);
    co_return;
  });
}

constexpr task_local<int> request;

TEST(MapConcurrentOnEveryExecutor, GivesEveryCallTheTaskLocalsOfTheFirstNext) {
  on_every_executor([]() -> task<> {
    const auto body = [](scope& children) -> task<> {
      generator<int> sums =
          map_concurrent(children, count_to(4), 1, [](int n) { return n + *request.get(); });
      const std::optional<int> first = co_await request.with(10, sums.next());
      EXPECT_EQ(first, 10);
      const std::vector<int> rest = co_await collect(sums);
      EXPECT_THAT(rest, ElementsAre(11, 12, 13));
    };
    co_await with_scope(body);
  });
}

task<> check_random_map(std::minstd_rand& random) {
  const int count = static_cast<int>(random() % 30);
  const int wanted = static_cast<int>(random() % 40);
  const int limit = 1 + static_cast<int>(random() % 6);
  const tracker held = make_tracker();
  std::atomic<int> started = 0;
  std::atomic<int> asked_for = 0;
  auto square = [&, held](int number) -> task<int> {
    const int calls = ++started;
    EXPECT_LE(calls, asked_for + limit);
    co_await sleep_for(1us * (number * 7 % 5));
    co_return number* number;
  };
  const auto body = [&](scope& children) -> task<> {
    generator<int> squares =
        map_concurrent(children, count_slowly(count, 0s, held), limit, std::move(square));
    for (int i = 0; i < wanted; ++i) {
      ++asked_for;
      const std::optional<int> value = co_await squares.next();
      EXPECT_EQ(value, i < count ? std::optional(i * i) : std::nullopt);
    }
  };
  co_await with_scope(body);
  EXPECT_EQ(held.use_count(), 2);  // `square` copies its const capture as it moves.
}

TEST(MapConcurrentOnEveryExecutor, KeepsOrderAndLimitAndEndsWithinItsScope) {
  on_every_executor([]() -> task<> {
    std::minstd_rand random(15);
    for (int round = 0; round < 25; ++round) co_await check_random_map(random);
  });
}

}  // namespace
}  // namespace weft::testing::map_concurrent_tests
