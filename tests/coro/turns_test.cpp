// Rule 7 between trees of forks. The tree in the way never ends by itself, so a fork that is buried
// below it shows as a hang.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "fixtures.hpp"

namespace weft::testing::turns_tests {
namespace {

task<> fork_widely(int size, std::size_t width = 500) {
  std::vector<task<std::int64_t>> children(width);
  for (auto& each : children) each = fib(size);
  co_await when_all(children);
}

task<> deep() { return awaiting(fib(18)); }
task<> wide() { return fork_widely(7); }
task<> endless() { return awaiting(fib(60)); }
task<> endless_and_wide() { return fork_widely(60); }

/// Each round suspends in its first child while the second has yet to start.
task<> suspending() {
  for (int round = 0; round < 20; ++round) co_await when_all(yield(), fib(8));
}

struct shapes {
  friend std::ostream& operator<<(std::ostream& out, const shapes& self) {
    return out << self.name;
  }

  const char* name;
  task<> (*finite)();
  task<> (*rival)();
};

class Turns : public ::testing::TestWithParam<shapes> {
 protected:
  static task<> race() {
    const shapes trees = GetParam();
    const auto [first, behind] = co_await when_any(trees.finite(), trees.rival());
    EXPECT_TRUE(first.has_value());
    EXPECT_FALSE(behind.has_value());
    const auto [ahead, second] = co_await when_any(trees.rival(), trees.finite());
    EXPECT_FALSE(ahead.has_value());
    EXPECT_TRUE(second.has_value());
  }
};

TEST_P(Turns, AFiniteTreeEndsBesideAnEndlessOne) { on_every_executor(race); }

TEST_P(Turns, AFiniteTreeEndsBesideAnEndlessOneWhenShuffled) {
  test_executor({.seed = 1}).block_on(race());
}

/// A busy pool starts both in one time slice, and the second finds the first one's forks waiting.
TEST_P(Turns, AJobIsNotBuriedByTheNextOne) {
  const auto check = [&](executor& pool) {
    const auto both = [&]() -> task<> {
      future<> first = pool.spawn(GetParam().finite());
      future<> second = pool.spawn(GetParam().rival());
      co_await first;
      second.cancel();
      const std::string outcome = co_await outcome_of(std::move(second));
      EXPECT_EQ(outcome, "cancelled");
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
                         ::testing::Values(shapes{"DeepAndDeep", deep, endless},
                                           shapes{"WideAndDeep", wide, endless},
                                           shapes{"DeepAndWide", deep, endless_and_wide},
                                           shapes{"WideAndWide", wide, endless_and_wide},
                                           shapes{"SuspendingAndDeep", suspending, endless}),
                         ::testing::PrintToStringParamName());

TEST(LoopThatYieldsAndForks, LetsItsSiblingStart) {
  on_every_executor([]() -> task<> {
    // The width decides how the loop falls in step with the executor's own alternation.
    for (std::size_t width = 1; width <= 6; ++width) {
      std::atomic<bool> started = false;
      const auto loop = [&]() -> task<> {
        while (!started) {
          co_await yield();
          co_await fork_widely(1, width);
        }
      };
      const auto sibling = [&]() -> task<> {
        started = true;
        co_return;
      };
      const std::string outcome = co_await outcome_of(when_all(loop(), sibling()));
      EXPECT_EQ(outcome, "done");
    }
  });
}

/// Counts the frames that are alive, on one thread.
struct frame_counter {
  task<> descend(int levels, bool yielding) {
    most = std::max(most, ++alive);
    if (yielding) co_await yield();
    if (levels > 1) co_await when_all(descend(levels - 1, yielding), descend(levels - 1, yielding));
    --alive;
  }

  int alive = 0;
  int most = 0;
};

TEST(TreeWithoutDeques, UnfoldsDepthFirstEvenIfEveryTaskYields) {
  constexpr int levels = 14;
  for (const bool yielding : {false, true}) {
    frame_counter frames;
    sync_wait(frames.descend(levels, yielding));
    thread_pool({.core_threads = 1}).spawn(frames.descend(levels, yielding)).get();
    EXPECT_GE(frames.most, levels);
    EXPECT_LE(frames.most, 4 * levels) << "yielding: " << yielding;
  }
}

}  // namespace
}  // namespace weft::testing::turns_tests
