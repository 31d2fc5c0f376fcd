// Ready work is never trapped behind busy work, and waits a few turns at most. The work in the way
// never ends by itself, so trapped work shows as a hang.

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <thread>
#include <vector>

#include <weft/weft.hpp>

#include "support/gate.hpp"
#include "support/sample_tasks.hpp"
#include "support/thread_watch.hpp"
#include "support/turn_counter.hpp"

namespace weft::testing::fairness_tests {
namespace {

using namespace std::chrono_literals;

/// A holds one of two workers until B has run, so B must run without A giving up a single turn.
class SpinningTask : public ::testing::Test {
 protected:
  task<> a() {
    while (!b_has_run_) std::this_thread::yield();
    co_return;
  }

  task<> b() {
    b_has_run_ = true;
    co_return;
  }

  /// The other worker is searching in some rounds, and asleep in others.
  void expect_to_end(const std::function<task<>()>& body) {
    for (int round = 0; round < 20; ++round) {
      b_has_run_ = false;
      ASSERT_EQ(pool.spawn(outcome_of(body())).get(), "done");
    }
  }

 private:
  std::atomic<bool> b_has_run_ = false;

 protected:
  work_stealing_pool pool{{.threads = 2, .stall_threshold = 0s}};
};

TEST_F(SpinningTask, DoesNotTrapItsFork) {
  expect_to_end([&] { return awaiting(when_all(a(), b())); });
}

TEST_F(SpinningTask, DoesNotTrapTheNewestOfManyForks) {
  expect_to_end([&] {
    std::vector<task<>> children;
    children.push_back(a());
    children.push_back(b());
    for (int i = 0; i < 50; ++i) children.push_back(awaiting(fib(1)));
    return awaiting(when_all(std::move(children)));
  });
}

TEST_F(SpinningTask, DoesNotTrapAJobThatItSpawns) {
  expect_to_end([&]() -> task<> {
    future<> job = pool.spawn(b());
    co_await a();
    co_await job;
  });
}

TEST_F(SpinningTask, DoesNotTrapAChildOfItsScope) {
  const auto body = [&](scope& children) {
    children.spawn(b());
    return a();
  };
  expect_to_end([&] { return with_scope(body); });
}

TEST_F(SpinningTask, DoesNotTrapATaskThatItWakes) {
  const auto sleeper = [&](event& woken) -> task<> {
    co_await woken.wait();
    co_await b();
  };
  const auto waker = [&](event& woken) -> task<> {
    woken.set();
    co_await a();
  };
  expect_to_end([&]() -> task<> {
    event woken;
    co_await when_all(sleeper(woken), waker(woken));
  });
}

TEST_F(SpinningTask, DoesNotTrapATaskThatYielded) {
  const auto yielder = [&]() -> task<> {
    co_await yield();
    co_await b();
  };
  expect_to_end([&] { return awaiting(when_all(yielder(), a())); });
}

/// Keeps every worker busy with `endless`, and checks that other work still gets its turn.
void expect_turns_during(int workers, task<> endless) {
  event flag;
  work_stealing_pool pool({.threads = workers, .stall_threshold = 0s});
  future<> woken = pool.spawn(flag.wait());
  gate started;
  future<> busy = pool.submit([&] {
    started.open();
    return std::move(endless);
  });
  started.wait();

  EXPECT_EQ(pool.submit([] { return 1; }).get(), 1);
  EXPECT_EQ(pool.spawn(give_after(1ms, 2)).get(), 2);
  EXPECT_EQ(pool.schedule_after(1ms, [] { return 3; }).get(), 3);
  EXPECT_EQ(pool.spawn(fib(15)).get(), 610);
  flag.set();
  woken.get();

  EXPECT_FALSE(busy.is_ready());
  busy.cancel();
  EXPECT_THROW(busy.get(), cancelled_error);
}

// The bounds, in steps of the busy work.

/// The turn under way ends. Suspended deques and queued work then alternate, so the busy work may
/// have one more. A third allows for the budget, which doubles after an item that was over quickly.
constexpr int behind_forks = 3 * steps_per_turn;
/// Busy work that goes through the worker's own queue is ahead of the injection queue in seven
/// picks of eight. To those come the turn under way and the same allowance.
constexpr int behind_queued_tasks = (7 + 2) * steps_per_turn;

using busy_work = std::function<task<>(turn_counter&)>;

/// Keeps every worker busy, and checks that each kind of other work waits `most_steps` at most.
void expect_turns_within(int most_steps, int workers, const busy_work& endless) {
  turn_counter turns;
  event flag;
  const auto serve = [&] { turns.served(); };
  const auto serve_when_woken = [&]() -> task<> {
    co_await flag.wait();
    turns.served();
  };
  const auto serve_around_a_sleep = [&]() -> task<> {
    turns.served();
    co_await sleep_for(1ns);
    turns.served();
  };
  const thread_watch threads;
  work_stealing_pool pool({.threads = workers, .stall_threshold = 0s});
  future<> woken = pool.submit(serve_when_woken);
  threads.wait_until_blocked();
  future<> busy = pool.spawn(endless(turns));

  const auto wait_of = [&](const std::function<future<>()>& make_ready) {
    future<> pending;
    turns.begin_wait([&] { pending = make_ready(); });
    pending.get();
    return turns.take_longest_wait();
  };
  const auto wake = [&] {
    flag.set();
    return std::move(woken);
  };
  EXPECT_LE(wait_of(wake), most_steps);
  // Often enough to meet the worker at different points of its rotation.
  for (int round = 0; round < 8; ++round) {
    EXPECT_LE(wait_of([&] { return pool.submit(serve); }), most_steps);
  }
  // A timer or a fork belongs to one worker, whose loss of the CPU another would see as a wait.
  if (workers == 1) {
    EXPECT_LE(wait_of([&] { return pool.schedule_after(1ns, serve); }), most_steps);
    EXPECT_LE(wait_of([&] { return pool.submit(serve_around_a_sleep); }), most_steps);
    EXPECT_LE(wait_of([&] { return pool.spawn(turns.waiting_tree(4, 2)); }), most_steps);
  }

  EXPECT_FALSE(busy.is_ready());
  busy.cancel();
  EXPECT_THROW(busy.get(), cancelled_error);
}

// Each kind of busy work runs twice: at full speed, and in counted steps.

TEST(Fairness, OtherWorkRunsDuringAnEndlessForkJoin) {
  for (const int workers : {1, 2}) {
    expect_turns_during(workers, awaiting(fib(80)));
    expect_turns_within(behind_forks, workers,
                        [](turn_counter& turns) { return turns.competing_tree(60, 2); });
  }
}

TEST(Fairness, OtherWorkRunsDuringAnEndlessParallelLoop) {
  constexpr std::int64_t last = std::numeric_limits<std::int64_t>::max();
  std::atomic<std::int64_t> steps = 0;
  expect_turns_during(2, parallel_for(0, last, [&](std::int64_t) { ++steps; }));
  for (const int workers : {1, 2}) {
    expect_turns_within(behind_queued_tasks, workers, [&](turn_counter& turns) {
      return parallel_for(0, last, [&turns](std::int64_t) { turns.step(); });
    });
  }
}

TEST(Fairness, OtherWorkRunsWhileWideForksFollowEachOther) {
  const auto wide_forks = []() -> task<> {
    for (;;) {
      std::vector<task<std::int64_t>> children(1000);
      for (auto& each : children) each = fib(4);
      co_await when_all(children);
    }
  };
  expect_turns_during(1, wide_forks());
  expect_turns_within(behind_forks, 1, [](turn_counter& turns) -> task<> {
    for (;;) co_await turns.competing_tree(2, 100);
  });
}

task<> wake_each_other(std::function<void()> step) {
  channel<int> ping(0);
  const auto send = [&]() -> task<> {
    for (;; step()) co_await ping.send(0);
  };
  const auto receive = [&]() -> task<> {
    for (;; step()) co_await ping.receive();
  };
  co_await when_all(send(), receive());
}

TEST(Fairness, OtherWorkRunsWhileTwoTasksWakeEachOtherForEver) {
  expect_turns_during(1, wake_each_other([] {}));
  expect_turns_within(behind_queued_tasks, 1, [](turn_counter& turns) {
    return wake_each_other([&turns] { turns.step(); });
  });
}

task<> relock(std::function<void()> step) {
  mutex uncontended;
  for (;; step()) static_cast<void>(co_await uncontended.lock());
}

TEST(Fairness, OtherWorkRunsWhileATaskWaitsForEverWithoutSuspending) {
  expect_turns_during(1, relock([] {}));
  expect_turns_within(behind_queued_tasks, 1,
                      [](turn_counter& turns) { return relock([&turns] { turns.step(); }); });
}

TEST(BlockedWorker, HoldsUpNeitherItsOwnTimersNorTheOtherWorkers) {
  gate other_worker_held;
  gate blocked;
  gate timers_fired(3);
  work_stealing_pool pool({.threads = 2, .stall_threshold = 0s});
  const auto timer = [&]() -> task<> {
    co_await sleep_for(30ms);
    timers_fired.open();
  };
  const auto blocker = [&]() -> task<> {
    co_await sleep_for(1ms);
    // However late this task is, this one cannot fire before the worker blocks.
    pool.schedule_after(1ms, [&] { timers_fired.open(); });
    blocked.open();
    timers_fired.wait();
  };
  // With one worker held, the other arms both timers of the when_all and then blocks.
  future<> other = pool.submit([&] {
    other_worker_held.open();
    blocked.wait();
    return timer();
  });
  other_worker_held.wait();
  EXPECT_EQ(pool.spawn(outcome_of(when_all(timer(), blocker()))).get(), "done");
  other.get();
}

}  // namespace
}  // namespace weft::testing::fairness_tests
