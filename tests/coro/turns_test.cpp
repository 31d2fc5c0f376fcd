// Rule 7 between trees of forks. The tree in the way never ends by itself, so a fork that is buried
// below it shows as a hang.

#include <cstdint>
#include <utility>
#include <vector>

#include "fixtures.hpp"

namespace weft::testing::turns_tests {
namespace {

task<> endless() { return awaiting(fib(60)); }

/// One fork of `width` children.
task<> wide(std::size_t width, int size) {
  std::vector<task<std::int64_t>> children(width);
  for (auto& each : children) each = fib(size);
  co_await when_all(children);
}

/// Each round suspends in its first child while the second has yet to start.
task<> leaving_forks_behind(int rounds) {
  for (int i = 0; i < rounds; ++i) co_await when_all(yield(), fib(8));
}

task<> expect_to_win(test_body finite, test_body rival) {
  const auto [first, behind] = co_await when_any(finite(), rival());
  EXPECT_TRUE(first.has_value());
  EXPECT_FALSE(behind.has_value());
  const auto [ahead, second] = co_await when_any(rival(), finite());
  EXPECT_FALSE(ahead.has_value());
  EXPECT_TRUE(second.has_value());
}

using rivals = std::pair<test_body, test_body>;

const rivals deep_and_deep{[] { return awaiting(fib(18)); }, endless};
const rivals wide_and_deep{[] { return wide(1000, 8); }, endless};
const rivals deep_and_wide{[] { return awaiting(fib(18)); }, [] { return wide(1000, 60); }};
const rivals wide_and_wide{[] { return wide(1000, 8); }, [] { return wide(1000, 60); }};
const rivals suspending_and_deep{[] { return leaving_forks_behind(20); }, endless};

class Turns : public ::testing::TestWithParam<std::pair<const char*, const rivals*>> {
 protected:
  static task<> race() { return expect_to_win(GetParam().second->first, GetParam().second->second); }
};

TEST_P(Turns, AFiniteTreeEndsBesideAnEndlessOne) { on_every_executor(race); }

TEST_P(Turns, AFiniteTreeEndsBesideAnEndlessOneWhenShuffled) {
  test_executor({.seed = 1}).block_on(race());
}

/// A busy pool starts both in one time slice, and the second finds the first one's forks waiting.
TEST_P(Turns, AJobIsNotBuriedByTheNextOne) {
  const auto [finite, rival] = *GetParam().second;
  const auto check = [&](executor& pool) {
    const auto both = [&]() -> task<> {
      future<> first = pool.spawn(finite());
      future<> second = pool.spawn(rival());
      co_await first;
      second.cancel();
      EXPECT_EQ(co_await outcome_of(std::move(second)), "cancelled");
    };
    future<> load = pool.spawn(endless());
    for (int round = 0; round < 3; ++round) pool.spawn(both()).get();
    load.cancel();
  };
  thread_pool threads({.core_threads = 1});
  check(threads);
  work_stealing_pool stealing({.threads = 1});
  check(stealing);
}

INSTANTIATE_TEST_SUITE_P(Shapes, Turns,
                         ::testing::Values(std::pair{"DeepAndDeep", &deep_and_deep},
                                           std::pair{"WideAndDeep", &wide_and_deep},
                                           std::pair{"DeepAndWide", &deep_and_wide},
                                           std::pair{"WideAndWide", &wide_and_wide},
                                           std::pair{"SuspendingAndDeep", &suspending_and_deep}),
                         [](const auto& shape) { return shape.param.first; });

}  // namespace
}  // namespace weft::testing::turns_tests
