// Trees of forks take turns. The tree in the way never ends by itself, so a fork that is buried
// below it shows as a hang.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "fixtures.hpp"
#include "support/turn_counter.hpp"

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

using counted_body = std::function<task<>(turn_counter&)>;

/// Runs `body` on one thread of each kind of executor, and checks its longest wait. The executors
/// without deques count their turns, so that their steps need take no time.
void expect_waits_within(int without_deques, int with_deques, const counted_body& body) {
  const auto longest_wait = [&](std::chrono::microseconds step_time,
                                const std::function<void(task<>)>& run) {
    turn_counter turns(step_time);
    run(body(turns));
    return turns.take_longest_wait();
  };
  const auto under_sync_wait = [](task<> work) { sync_wait(std::move(work)); };
  const auto on_test_executor = [](task<> work) { test_executor().block_on(std::move(work)); };
  const auto on_thread_pool = [](task<> work) {
    thread_pool({.core_threads = 1}).spawn(std::move(work)).get();
  };
  const auto on_stealing_pool = [](task<> work) {
    work_stealing_pool({.threads = 1}).spawn(std::move(work)).get();
  };
  EXPECT_LE(longest_wait(0us, under_sync_wait), without_deques);
  EXPECT_LE(longest_wait(0us, on_test_executor), without_deques);
  EXPECT_LE(longest_wait(0us, on_thread_pool), without_deques);
  EXPECT_LE(longest_wait(time_slice, on_stealing_pool), with_deques);
}

struct shapes {
  friend std::ostream& operator<<(std::ostream& out, const shapes& self) {
    return out << self.name;
  }

  const char* name;
  task<> (*finite)();
  task<> (*rival)();
  // The same shapes, for a `turn_counter`.
  int finite_width = 2;
  int rival_width = 2;
  bool finite_yields = false;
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

TEST_P(Turns, AFiniteTreeWaitsAFewTurnsAtMostBesideAnEndlessOne) {
  // Trees are served in rotation, one fork each. Queued tasks alternate with forks, on a
  // thread_pool in runs of two, and a task that yields passes through both.
  constexpr int without_deques = 4;
  // Suspended deques are resumed oldest first, and alternate with queued tasks: two turns. A third
  // allows for the budget, which doubles after an item that was over quickly.
  constexpr int with_deques = 3 * steps_per_turn;
  const shapes trees = GetParam();
  for (const bool rival_first : {false, true}) {
    expect_waits_within(without_deques, with_deques, [&](turn_counter& turns) {
      task<> first = turns.waiting_tree(trees.finite_width == 2 ? 4 : 2, trees.finite_width,
                                        trees.finite_yields);
      task<> second = turns.competing_tree(60, trees.rival_width);
      if (rival_first) std::swap(first, second);
      return awaiting(when_any(std::move(first), std::move(second)));
    });
  }
}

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
                                           shapes{"WideAndDeep", wide, endless, 20},
                                           shapes{"DeepAndWide", deep, endless_and_wide, 2, 20},
                                           shapes{"WideAndWide", wide, endless_and_wide, 20, 20},
                                           shapes{"SuspendingAndDeep", suspending, endless, 2, 2,
                                                  true}),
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

TEST(LoopThatYieldsAndForks, LetsItsSiblingStartWithinABoundedNumberOfRounds) {
  // A task that yields stays on top of its tree's forks, except for every 251st time.
  constexpr int without_deques = 251 + 1;
  // The sibling is in the deque, which goes first unless the yield has ended the turn.
  constexpr int with_deques = steps_per_turn;
  for (std::size_t width = 1; width <= 6; ++width) {
    expect_waits_within(without_deques, with_deques, [&](turn_counter& turns) -> task<> {
      bool started = false;
      const auto loop = [&]() -> task<> {
        while (!started) {
          turns.step();
          co_await yield();
          co_await fork_widely(1, width);
        }
      };
      const auto sibling = [&]() -> task<> {
        turns.served();
        started = true;
        co_return;
      };
      co_await when_all(loop(), sibling());
    });
  }
}

task<> descend_widely(turn_counter& turns) {
  turns.step();
  std::vector<task<>> children(20);
  for (task<>& each : children) each = descend_widely(turns);
  co_await when_all(children);
}

TEST(RecursionThroughWideForks, LetsAnotherTreeRunWithinAFewTurns) {
  expect_waits_within(4, 3 * steps_per_turn, [](turn_counter& turns) {
    return awaiting(when_any(turns.waiting_tree(3, 2), descend_widely(turns)));
  });
}

/// Counts the frames that are alive, on one thread.
struct frame_counter {
  task<> descend(int levels) {
    most = std::max(most, ++alive);
    for (int i = 0; i < yields; ++i) co_await yield();
    if (levels > 1) co_await when_all(descend(levels - 1), descend(levels - 1));
    --alive;
  }

  int yields = 0;
  int alive = 0;
  int most = 0;
};

TEST(Tree, UnfoldsDepthFirstEvenIfEveryTaskYields) {
  constexpr int levels = 14;
  for (const int yields : {0, 1}) {
    frame_counter frames{.yields = yields};
    sync_wait(frames.descend(levels));
    thread_pool({.core_threads = 1}).spawn(frames.descend(levels)).get();
    EXPECT_GE(frames.most, levels);
    EXPECT_LE(frames.most, 4 * levels) << "yields: " << yields;
  }
  // The outer two levels give way and make four trees, and a few more split off for a while.
  for (const int yields : {0, 1, 2}) {
    frame_counter frames{.yields = yields};
    work_stealing_pool({.threads = 1}).spawn(frames.descend(levels)).get();
    EXPECT_GE(frames.most, levels);
    EXPECT_LE(frames.most, 12 * levels) << "yields: " << yields;
  }
}

}  // namespace
}  // namespace weft::testing::turns_tests
