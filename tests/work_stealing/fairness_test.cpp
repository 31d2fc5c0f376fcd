// Rule 7. The work in the way never ends by itself, so trapped work shows as a hang.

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

namespace weft::testing::fairness_tests {
namespace {

using namespace std::chrono_literals;

/// A holds one of two workers until B has run.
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

TEST(Fairness, OtherWorkRunsDuringAnEndlessForkJoin) {
  expect_turns_during(1, awaiting(fib(80)));
  expect_turns_during(2, awaiting(fib(80)));
}

TEST(Fairness, OtherWorkRunsDuringAnEndlessParallelLoop) {
  constexpr std::int64_t last = std::numeric_limits<std::int64_t>::max();
  std::atomic<std::int64_t> steps = 0;
  expect_turns_during(2, parallel_for(0, last, [&](std::int64_t) { ++steps; }));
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
}

TEST(Fairness, OtherWorkRunsWhileTwoTasksWakeEachOtherForEver) {
  channel<int> ping(0);
  const auto send = [&]() -> task<> {
    for (;;) co_await ping.send(0);
  };
  const auto receive = [&]() -> task<> {
    for (;;) co_await ping.receive();
  };
  expect_turns_during(1, awaiting(when_all(send(), receive())));
}

TEST(Fairness, OtherWorkRunsWhileATaskWaitsForEverWithoutSuspending) {
  const auto relock = []() -> task<> {
    mutex uncontended;
    for (;;) static_cast<void>(co_await uncontended.lock());
  };
  expect_turns_during(1, relock());
}

TEST(BlockedWorker, HoldsUpNeitherItsOwnTimersNorTheOtherWorkers) {
  gate other_worker_held;
  gate blocked;
  gate timers_fired(2);
  const auto timer = [&]() -> task<> {
    co_await sleep_for(30ms);
    timers_fired.open();
  };
  const auto blocker = [&]() -> task<> {
    co_await sleep_for(1ms);
    blocked.open();
    timers_fired.wait();
  };
  work_stealing_pool pool({.threads = 2, .stall_threshold = 0s});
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
