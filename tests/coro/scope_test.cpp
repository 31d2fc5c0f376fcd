#include <atomic>
#include <memory>
#include <stdexcept>

#include "fixtures.hpp"

namespace weft::testing::scope_tests {
namespace {

using Scope = virtual_time;

task<> hold_for(std::chrono::nanoseconds delay, tracker /*held*/) { co_await sleep_for(delay); }

task<> spawn_a_tree(scope& children, std::atomic<int>& nodes, int depth) {
  ++nodes;
  for (int i = 0; depth > 0 && i < 2; ++i) children.spawn(spawn_a_tree(children, nodes, depth - 1));
  co_return;
}

TEST_F(Scope, GivesTheBodysResultAfterEveryChildHasEnded) {
  const auto body = [](scope& children) -> task<std::unique_ptr<int>> {
    children.spawn(sleep_for(2s));
    children.spawn(give_after(3s, 0));
    co_return std::make_unique<int>(9);
  };
  EXPECT_EQ(*loop.block_on(with_scope(body)), 9);
  EXPECT_EQ(elapsed(), 3s);
}

TEST_F(Scope, WaitsForChildrenThatChildrenSpawn) {
  on_every_executor([]() -> task<> {
    std::atomic<int> nodes = 0;
    co_await with_scope([&](scope& children) { return spawn_a_tree(children, nodes, 8); });
    EXPECT_EQ(nodes, 511);
  });
}

TEST_F(Scope, FreesAChildAsSoonAsItEnds) {
  const tracker held = make_tracker();
  loop.block_on(with_scope([&](scope& children) -> task<> {
    for (int i = 0; i < 100; ++i) {
      children.spawn(hold_for(1s, held));
      children.spawn(hold_for, 1s, held);
      EXPECT_EQ(held.use_count(), 3);
      co_await sleep_for(2s);
      EXPECT_EQ(held.use_count(), 1);
    }
  }));
}

TEST_F(Scope, CallsAFunctionWithItsArgumentsAndAToken) {
  int sum = 0;
  loop.block_on(with_scope([&](scope& children) -> task<> {
    children.spawn([&](std::unique_ptr<int> n) { sum += *n; }, std::make_unique<int>(1));
    children.spawn([](int& total) { total += 10; }, std::ref(sum));
    children.spawn([&](std::stop_token token, int n) { sum += token.stop_requested() ? n : 0; },
                   100);
    children.cancel();
    co_return;
  }));
  EXPECT_EQ(sum, 111);
}

TEST_F(Scope, AChildsExceptionCancelsTheBodyAndTheSiblings) {
  on_every_executor([]() -> task<> {
    const tracker held = make_tracker();
    const auto body = [&](scope& children) -> task<> {
      children.spawn(wait_for_ever(held));
      children.spawn(fail_after(1us, "child"));
      co_await wait_for_ever(held);
    };
    const std::string outcome = co_await outcome_of(with_scope(body));
    EXPECT_EQ(outcome, "child");
    EXPECT_EQ(held.use_count(), 1);
  });
}

TEST_F(Scope, RethrowsTheBodysExceptionAndReportsALaterOne) {
  const auto body = [](scope& children) -> task<> {
    children.spawn(wait_for_ever());
    children.spawn(shield(fail_after(2s, "child")));
    co_await fail_after(1s, "body");
  };
  EXPECT_EQ(loop.block_on(outcome_of(with_scope(body))), "body");
  EXPECT_THAT(take_reported(), ElementsAre("child"));
}

TEST_F(Scope, CancelEndsItNormally) {
  on_every_executor([]() -> task<> {
    const auto body = [](scope& children) -> task<> {
      children.spawn(wait_for_ever());
      children.spawn([&] { children.cancel(); });
      co_await wait_for_ever();
    };
    const std::string outcome = co_await outcome_of(with_scope(body));
    EXPECT_EQ(outcome, "done");
  });
}

TEST_F(Scope, CancelThrowsOnlyIfItLeavesTheBodyWithoutItsValue) {
  const auto body = [](bool waits) {
    return [waits](scope& children) -> task<int> {
      children.spawn(wait_for_ever());
      children.cancel();
      if (waits) co_await wait_for_ever();
      co_return 1;
    };
  };
  EXPECT_EQ(loop.block_on(with_scope(body(false))), 1);
  EXPECT_THROW(loop.block_on(with_scope(body(true))), cancelled_error);
}

TEST_F(Scope, PassesOnACancellationFromOutside) {
  const auto body = [](scope& children) -> task<> {
    children.spawn(wait_for_ever());
    co_return;
  };
  EXPECT_THROW(loop.block_on(with_timeout(with_scope(body), 1s)), timeout_error);
}

TEST_F(Scope, StartsChildrenOnItsOwnExecutorWhoeverSpawnsThem) {
  work_stealing_pool other({.threads = 1});
  std::thread::id ran_on;
  loop.block_on(with_scope([&](scope& children) -> task<> {
    co_await other.schedule();
    children.spawn([&] { ran_on = std::this_thread::get_id(); });
  }));
  EXPECT_EQ(ran_on, std::this_thread::get_id());
}

}  // namespace
}  // namespace weft::testing::scope_tests
