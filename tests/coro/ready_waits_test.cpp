// A task whose awaits are always ready does not keep its thread. Such a task never ends by itself
// here, so work that it starves shows as a hang.

#include <atomic>
#include <coroutine>
#include <functional>
#include <ostream>
#include <vector>

#include "fixtures.hpp"
#include "support/turn_counter.hpp"

namespace weft::testing::ready_waits_tests {
namespace {

struct ready_await {
  friend std::ostream& operator<<(std::ostream& out, const ready_await& self) {
    return out << self.name;
  }

  const char* name;
  task<> (*once)();
  bool can_be_cancelled = true;
};

task<> at_once() { co_return; }

task<> lock_free_mutex() {
  mutex free;
  static_cast<void>(co_await free.lock());
}

task<> select_full_channel() {
  channel<int> one(1);
  co_await one.send(1);
  static_cast<void>(co_await select(one.receive(), sleep_for(1h)));
}

task<> take_ready_future() {
  promise<> done;
  done.set_value();
  future<> ready = done.get_future();
  co_await ready;
}

task<> await_foreign() { co_await std::suspend_never(); }
task<> fork_nothing() { co_await when_all(std::vector<task<>>()); }
task<> fork_trivially() { co_await when_all(at_once(), at_once()); }
task<> fork_recursively() { return awaiting(fib(8)); }
task<> race_trivially() { co_await when_any(at_once(), at_once()); }
task<> loop_over_nothing() {
  return parallel_for(0, 0, [](int) {});
}
task<> open_empty_scope() {
  return with_scope([](scope&) { return at_once(); });
}

class AlwaysReady : public ::testing::TestWithParam<ready_await> {
 protected:
  static task<> repeat_until(const std::atomic<bool>& done) {
    while (!done) co_await GetParam().once();
  }

  static task<> finish(std::atomic<bool>& done) {
    done = true;
    co_return;
  }

  /// Two such loops and the task that ends them, below `depth` other forks.
  static task<> siblings(int depth) {
    std::atomic<bool> done = false;
    if (depth > 0) {
      co_await when_all(siblings(depth - 1), at_once());
    } else {
      co_await when_all(repeat_until(done), repeat_until(done), finish(done));
    }
  }
};

TEST_P(AlwaysReady, LetsItsSiblingsAndTimersRun) {
  on_every_executor([]() -> task<> {
    for (const int depth : {0, 4}) {
      const std::string outcome = co_await outcome_of(siblings(depth));
      EXPECT_EQ(outcome, "done");
    }
  });
  on_every_real_executor([]() -> task<> {
    std::atomic<bool> done = false;
    const auto finish_later = [&]() -> task<> {
      co_await sleep_for(1us);
      done = true;
    };
    if (GetParam().can_be_cancelled) {
      const std::string outcome = co_await outcome_of(with_timeout(repeat_until(done), 1ms));
      EXPECT_EQ(outcome, "timed out");
    }
    co_await when_all(finish_later(), repeat_until(done));
  });
}

INSTANTIATE_TEST_SUITE_P(Awaits, AlwaysReady,
                         ::testing::Values(ready_await{"Mutex", lock_free_mutex},
                                           ready_await{"Select", select_full_channel},
                                           ready_await{"Future", take_ready_future, false},
                                           ready_await{"Foreign", await_foreign, false},
                                           ready_await{"EmptyFork", fork_nothing},
                                           ready_await{"Fork", fork_trivially},
                                           ready_await{"Recursion", fork_recursively},
                                           ready_await{"Race", race_trivially},
                                           ready_await{"EmptyLoop", loop_over_nothing},
                                           ready_await{"EmptyScope", open_empty_scope}),
                         ::testing::PrintToStringParamName());

TEST(ReadyWaits, GiveWayWithinTheStatedBound) {
  const auto steps_until_sibling_runs = [](std::chrono::microseconds step_time) -> task<int> {
    turn_counter turns(step_time);
    bool started = false;
    const auto loop = [&]() -> task<> {
      while (!started) {
        turns.step();
        co_await lock_free_mutex();
      }
    };
    const auto sibling = [&]() -> task<> {
      turns.served();
      started = true;
      co_return;
    };
    co_await when_all(loop(), sibling());
    co_return turns.take_longest_wait();
  };
  // Two turns, each of 64 waits and the one that overdraws the budget.
  constexpr int budget = 2 * (64 + 1);
  EXPECT_LE(sync_wait(steps_until_sibling_runs(0us)), budget);
  EXPECT_LE(thread_pool({.core_threads = 1}).spawn(steps_until_sibling_runs(0us)).get(), budget);
  EXPECT_LE(work_stealing_pool({.threads = 1}).spawn(steps_until_sibling_runs(time_slice)).get(),
            2 * steps_per_turn);
}

TEST(ReadyWaits, AReadyFutureGivesItsResultToACancelledTask) {
  const auto take = [] { return with_stop_token(take_ready_future(), stopped_token()); };
  EXPECT_EQ(sync_wait(outcome_of(take())), "done");
}

}  // namespace
}  // namespace weft::testing::ready_waits_tests
