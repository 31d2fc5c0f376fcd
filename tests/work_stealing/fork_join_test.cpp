#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include <weft/weft.hpp>

#include "support/captured.hpp"
#include "support/gate.hpp"
#include "support/sample_tasks.hpp"
#include "support/thread_sanitizer.hpp"

namespace weft::testing::fork_join_tests {
namespace {

using namespace std::chrono_literals;

int more_workers_than_cores() { return std::min(available_cpus(), 16) + 4; }

task<> mark(std::atomic<int>& runs) {
  ++runs;
  co_return;
}

/// A fib that counts its calls, and whose every frame holds a tracker.
struct watched_fib {
  task<> operator()(int n, tracker held) {
    if (++calls >= held_from) {
      under_way.open();
      go_on.wait();
    }
    if (n >= 2) co_await when_all((*this)(n - 1, held), (*this)(n - 2, held));
  }

  /// This call opens `under_way`. It and all later ones wait for `go_on`.
  static constexpr std::int64_t held_from = 10'000;
  std::atomic<std::int64_t> calls = 0;
  gate under_way;
  gate go_on;
};

/// A tree whose nodes fork, yield, sleep and switch to `away`, as their numbers decide.
struct mixed_tree {
  task<int> count_leaves(unsigned number, int depth) {
    if (++nodes == stop_at_node) stop.request_stop();
    if (number % 7 == 0) co_await yield();
    if (number % 61 == 0) co_await sleep_for(1us);
    if (number % 29 == 0) co_await away.schedule();
    if (depth == 0) co_return 1;
    auto [a, b, c] = co_await when_all(count_leaves((3 * number) + 1, depth - 1),
                                       count_leaves((3 * number) + 2, depth - 1),
                                       count_leaves((3 * number) + 3, depth - 1));
    co_return a + b + c;
  }

  executor& away;
  unsigned stop_at_node = 0;
  std::stop_source stop{};
  std::atomic<unsigned> nodes = 0;
};

TEST(ForkJoin, GivesTheSameResultOnAnyNumberOfWorkers) {
  for (const int threads : {1, 2, more_workers_than_cores()}) {
    EXPECT_EQ(work_stealing_pool({.threads = threads}).spawn(fib(18)).get(), 2584) << threads;
  }
}

TEST(ForkJoin, RunsEachOfAMillionTasksOnceInBurstsThatOutgrowTheDeques) {
  constexpr int tasks = thinned(1'000'000);
  std::vector<std::atomic<int>> runs(tasks);
  work_stealing_pool pool({.threads = more_workers_than_cores()});
  const auto burst = [&](int first, int last) {
    std::vector<task<>> children;
    for (int i = first; i < last; ++i) children.push_back(mark(runs[i]));
    return pool.spawn(when_all(std::move(children)));
  };
  for (int first = 0, size = 1; first < tasks; size = (size * 7) % 20'011) {
    const int last = std::min(first + size, tasks);
    const int middle = first + ((last - first) / 3);
    future<> small = burst(first, middle);
    burst(middle, last).get();
    small.get();
    first = last;
  }
  EXPECT_EQ(std::ranges::count(runs, 1, [](const auto& each) { return each.load(); }), tasks);
}

TEST(ForkJoin, JoinsChildrenThatSuspendAndMoveBetweenPools) {
  work_stealing_pool away({.threads = 2});
  work_stealing_pool home({.threads = 3});
  mixed_tree shape{away};
  std::vector<future<int>> trees(4);
  for (unsigned i = 0; i < trees.size(); ++i) trees[i] = home.spawn(shape.count_leaves(i + 1, 7));
  for (future<int>& tree : trees) EXPECT_EQ(tree.get(), 2187);
}

TEST(ForkJoin, MayBeCancelledAtAnyMomentWhileChildrenMoveBetweenPools) {
  work_stealing_pool away({.threads = 2});
  work_stealing_pool home({.threads = 3});
  for (unsigned round = 0; round < 40; ++round) {
    mixed_tree shape{.away = away, .stop_at_node = 1 + (round * round)};
    auto tree = home.spawn(with_stop_token(shape.count_leaves(round, 30), shape.stop.get_token()));
    ASSERT_THROW(tree.get(), cancelled_error);
  }
}

TEST(ForkJoin, RethrowsOneOfThreeExceptionsAfterAllChildrenEndAndReportsTheRest) {
  captured_errors reported;
  work_stealing_pool pool({.threads = 3, .on_error = reported.handler()});
  latch started(100);
  const tracker held = make_tracker();
  const auto child = [&](int number, tracker /*held*/) -> task<> {
    started.count_down();
    co_await shield(started.wait());
    if (number % 40 == 10) throw std::runtime_error(std::to_string(number));
    co_await wait_for_ever();
  };
  const auto parent = [&]() -> task<std::string> {
    std::vector<task<>> children(100);
    for (int i = 0; i < 100; ++i) children[i] = child(i, held);
    std::string rethrown = co_await outcome_of(when_all(children));
    EXPECT_EQ(held.use_count(), 1);
    co_return rethrown;
  };
  reported.add(pool.submit(parent).get());
  EXPECT_THAT(reported.lines(), ::testing::UnorderedElementsAre("10", "50", "90"));
  EXPECT_EQ(pool.stats().reported_error_count, 2);
}

TEST(ForkJoin, CancellingFib50StartsOnlyTheForksInHandAndFreesEveryFrame) {
  constexpr int threads = 3;
  const tracker held = make_tracker();
  watched_fib endless;
  work_stealing_pool pool({.threads = threads});
  future<> root = pool.spawn(endless(50, held));
  endless.under_way.wait();

  root.cancel();
  endless.go_on.open();
  EXPECT_THROW(root.get(), cancelled_error);
  // A worker has one fork in hand for each level of its tree, and one call under way.
  EXPECT_LE(endless.calls - watched_fib::held_from, threads * (50 + 1));
  EXPECT_EQ(held.use_count(), 1);
}

TEST(ForkJoin, IsCancelledByThePoolsDestructor) {
  const tracker held = make_tracker();
  watched_fib endless;
  endless.go_on.open();
  future<> root;
  {
    work_stealing_pool pool({.threads = 2});
    root = pool.spawn(endless(50, held));
    endless.under_way.wait();
  }
  EXPECT_EQ(held.use_count(), 1);
  EXPECT_THROW(root.get(), cancelled_error);
}

}  // namespace
}  // namespace weft::testing::fork_join_tests
