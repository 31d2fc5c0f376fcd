// What only real threads can show.

#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "support/gate.hpp"
#include "support/process.hpp"
#include "support/thread_watch.hpp"
#include "support/turn_counter.hpp"
#include "timers/virtual_time.hpp"

namespace weft::testing::timers::real_pool_tests {
namespace {

using std::chrono::steady_clock;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool sanitized = true;
#elif defined(__has_feature)
constexpr bool sanitized = __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
constexpr bool sanitized = false;
#endif

class RealTimers : public ::testing::TestWithParam<std::string> {
 public:
  static std::unique_ptr<executor> make_pool(int threads) {
    if (GetParam() == "ThreadPool") {
      return std::make_unique<thread_pool>(thread_pool_options{.core_threads = threads});
    }
    return std::make_unique<work_stealing_pool>(
        work_stealing_pool_options{.threads = threads, .stall_threshold = 0s});
  }
};

task<> expect_no_early_sleep(std::chrono::microseconds delay) {
  const time_point began = steady_clock::now();
  co_await sleep_for(delay);
  EXPECT_GE(steady_clock::now() - began, delay);
}

TEST_P(RealTimers, NoSleepOrDelayedJobIsEarly) {
  const auto pool = make_pool(2);
  std::vector<future<>> all;
  for (int i = 0; i < 200; ++i) {
    const time_point due = steady_clock::now() + (i * 37us);
    all.push_back(pool->schedule_at(due, [due] { EXPECT_GE(steady_clock::now(), due); }));
    all.push_back(pool->spawn(expect_no_early_sleep(i * 41us)));
  }
  for (future<>& each : all) each.get();
}

TEST_P(RealTimers, ANearTimerFromAnotherThreadWakesAPoolThatSleepsForAFarOne) {
  const thread_watch threads;
  const auto pool = make_pool(1);
  const time_point far = pool->now() + 1h;
  pool->schedule_at(far, [] {});
  for (int i = 0; i < 50; ++i) {
    // In the other rounds, the timer races the pool on its way to sleep.
    if (i % 10 == 0) {
      EXPECT_EQ(threads.wait_until_blocked().at(0), far);
    }
    EXPECT_EQ(pool->schedule_after(i * 10us, [i] { return i; }).get(), i);
  }
}

TEST_P(RealTimers, PeriodicRunsNeverOverlapAndEachSeesTheLast) {
  const auto pool = make_pool(2);
  int steps = 0;  // Not atomic, for ThreadSanitizer to judge.
  gate enough(50);
  const auto run = [&]() -> task<> {
    EXPECT_EQ(steps++ % 2, 0);
    co_await shield(sleep_for(100us));
    if (++steps <= 100) enough.open();
  };
  auto repeating =
      pool->schedule_at_fixed_rate(0s, 10us, run, {.on_missed_tick = missed_tick::catch_up});
  enough.wait();
  repeating.cancel();
  EXPECT_THROW(repeating.get(), cancelled_error);
}

TEST_P(RealTimers, ZeroDelayReArmingStarvesNothing) {
  // Each run of a loop is one step. Where another thread expires the timer before the sleep has
  // suspended, the task goes straight on, so one turn can hold as many steps as its budget allows.
  // A thread_pool's budget is 64 waits, and each loop has at most two turns before a job or a
  // timer. A work-stealing worker serves the injection queue in one pick of eight, and the two
  // loops may be ahead there.
  const int most_steps =
      GetParam() == "ThreadPool" ? 2 * ((64 + 1) + 1) : ((3 * 8) + 1) * steps_per_turn;
  turn_counter turns;
  std::function<void()> again;
  const auto pool = make_pool(1);
  std::atomic<bool> stop = false;
  gate stopped(2);
  again = [&] {
    if (stop) {
      stopped.open();
    } else {
      turns.step();
      pool->schedule_after(0s, again);
    }
  };
  pool->execute(again);
  pool->execute([&]() -> task<> {
    for (; !stop; turns.step()) co_await sleep_for(0s);
    stopped.open();
  });
  const auto serve = [&] {
    turns.served();
    return 1;
  };
  future<int> pending;
  turns.begin_wait([&] { pending = pool->submit(serve); });
  EXPECT_EQ(pending.get(), 1);
  EXPECT_LE(turns.take_longest_wait(), most_steps);
  turns.begin_wait([&] { pending = pool->schedule_after(1ns, serve); });
  EXPECT_EQ(pending.get(), 1);
  EXPECT_LE(turns.take_longest_wait(), most_steps);
  EXPECT_EQ(pool->schedule_after(2ms, [] { return 2; }).get(), 2);
  stop = true;
  stopped.wait();
}

TEST_P(RealTimers, CancelFromAnotherThreadRemovesATimerOrItsBodyRunsNeverBoth) {
  const auto pool = make_pool(2);
  for (int round = 0; round < 100; ++round) {
    std::array<future<>, 20> timers;
    std::array<bool, 20> ran{};
    gate first_ran;
    const time_point due = steady_clock::now() + 200us;
    for (std::size_t i = 0; i < timers.size(); ++i) {
      timers[i] = pool->schedule_at(due, [&, i] {
        ran[i] = true;
        if (i == 0) first_ran.open();
      });
    }
    if (round % 2 == 0) first_ran.wait();
    for (std::size_t i = timers.size(); i-- > 0;) {
      const bool removed = timers[i].cancel();
      timers[i].wait();
      EXPECT_NE(removed, ran[i]);
    }
  }
  EXPECT_EQ(pool->stats().pending_timer_count, 0);
}

TEST_P(RealTimers, ATimeoutThatRacesItsSleepEndsOneWayOrTheOther) {
  const auto pool = make_pool(2);
  std::vector<future<>> all;
  all.reserve(500);
  for (int i = 0; i < 500; ++i)
    all.push_back(pool->spawn(with_timeout(sleep_for(50us), i * 200ns)));
  std::int64_t timeouts = 0;
  for (future<>& each : all) {
    try {
      each.get();
    } catch (const timeout_error&) {
      ++timeouts;
    }
  }
  EXPECT_EQ(pool->stats().failed_count, timeouts);
  EXPECT_EQ(pool->stats().pending_timer_count, 0);
}

TEST_P(RealTimers, CancelAndShutdownRacingAPeriodicJobAlwaysEndIt) {
  for (int round = 0; round < 60; ++round) {
    gate ran;
    const auto pool = make_pool(2);
    const auto captured = std::make_shared<int>();
    auto repeating = pool->schedule_with_fixed_delay(0s, 1ns, [&ran, captured] {
      if ((*captured)++ == 0) ran.open();
    });
    ran.wait();
    {
      const std::jthread canceller([&] {
        if (round % 3 != 0) repeating.cancel();
      });
      if (round % 2 == 0) {
        pool->shutdown();
      } else {
        pool->shutdown_now();
      }
    }
    EXPECT_THROW(repeating.get(), cancelled_error);
    EXPECT_EQ(captured.use_count(), 1);
  }
}

TEST_P(RealTimers, AJobFromShutdownNowCanBeCalledAndCancelledAtOnceAfterItsPoolIsGone) {
  auto pool = make_pool(1);
  const auto body = []() -> task<> { co_await sleep_for(1h); };
  std::vector<future<>> futures(100);
  const time_point due = pool->now() + 1h;
  for (future<>& each : futures) each = pool->schedule_at(due, body);
  std::vector<job> jobs = pool->shutdown_now();
  pool.reset();
  ASSERT_EQ(jobs.size(), futures.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const std::jthread canceller([&] { futures[i].cancel(); });
    jobs[i]();
  }
  for (future<>& each : futures) EXPECT_THROW(each.get(), cancelled_error);
}

TEST_P(RealTimers, AfterShutdownADelayedJobRunsAndThenThePoolTerminates) {
  gate held(2);
  gate shut_down;
  const auto pool = make_pool(2);
  // Or the delayed job could be over before the shutdown.
  for (int i = 0; i < 2; ++i) {
    pool->execute([&] {
      held.open();
      shut_down.wait();
    });
  }
  held.wait();
  auto delayed = pool->schedule_after(5ms, [] { return 7; });
  auto repeating = pool->schedule_at_fixed_rate(1h, 1h, [] {});
  pool->shutdown();
  shut_down.open();
  ASSERT_TRUE(pool->await_termination(1h));
  EXPECT_EQ(delayed.get(), 7);
  EXPECT_THROW(repeating.get(), cancelled_error);
}

TEST_P(RealTimers, TheTimersOfAStuckThreadAreTakenOver) {
  const auto pool = make_pool(2);
  gate fired(2);
  const auto sleep_and_open = [&]() -> task<> {
    co_await sleep_for(2ms);
    fired.open();
  };
  // A timer wakes a job, which arms another on its own thread and blocks until that has fired.
  auto stuck = pool->schedule_after(1ms, [&] {
    pool->schedule_after(2ms, [&] { fired.open(); });
    pool->spawn(sleep_and_open());
    fired.wait();
  });
  EXPECT_TRUE(stuck.wait_for(1h));
}

TEST_P(RealTimers, ATimeoutStopsABlockingCallOnTheOnlyThread) {
  const auto pool = make_pool(1);
  const auto block = []() -> task<bool> {
    gate never;
    co_return never.wait(current_stop_token());
  };
  EXPECT_FALSE(pool->spawn(with_timeout(block(), 2ms)).get());
}

TEST_P(RealTimers, AMillionCancelledTimersLeaveNothingBehind) {
  const auto pool = make_pool(2);
  const auto captured = std::make_shared<int>();
  const auto set_and_cancel = [&](int count) {
    for (int i = 0; i < count; ++i) {
      ASSERT_TRUE(pool->schedule_after(1h, [captured] {}).cancel());
      ASSERT_EQ(captured.use_count(), 1);
    }
  };
  set_and_cancel(1000);
  const std::int64_t before = resident_bytes();
  set_and_cancel(sanitized ? 10'000 : 1'000'000);
  EXPECT_EQ(pool->stats().pending_timer_count, 0);
  // Sanitizers hold freed memory back. A leak of the jobs would be over 100 MB.
  if (!sanitized) {
    EXPECT_LT(resident_bytes() - before, 10'000'000);
  }
}

INSTANTIATE_TEST_SUITE_P(, RealTimers, ::testing::Values("WorkStealing", "ThreadPool"),
                         [](const auto& test) { return test.param; });

TEST(ScheduledPool, AFullQueueLosesNoRun) {
  gate started;
  gate release;
  gate runs(3);
  thread_pool pool({.core_threads = 1, .queue = queue::array(1), .on_reject = rejection::discard});
  pool.execute([&] {
    started.open();
    release.wait();
  });
  started.wait();
  pool.execute([] {});

  auto delayed = pool.schedule_after(0s, [] { return 7; });
  pool.schedule_at_fixed_rate(0s, 100us, [&runs, count = 0]() mutable {
    if (++count <= 3) runs.open();
  });
  while (pool.stats().pending_timer_count > 0) std::this_thread::yield();  // Both are due.
  release.open();
  EXPECT_EQ(delayed.get(), 7);
  runs.wait();
  EXPECT_EQ(pool.stats().rejected_count, 0);
}

TEST(ScheduledPool, NeverGrowsPastItsCoreSizeOrOneThread) {
  for (const int core : {0, 2}) {
    thread_pool pool = executors::scheduled(core);
    std::vector<future<>> all(50);
    for (future<>& each : all) each = pool.schedule_after(1ms, [] { std::this_thread::yield(); });
    wait_all(all);
    EXPECT_LE(pool.stats().largest_pool_size, std::max(core, 1));
  }
}

TEST(SyncWait, ServesSleepsAndTimeoutsOnTheCallingThread) {
  sync_wait(expect_no_early_sleep(1500us));
  EXPECT_THROW(sync_wait(with_timeout(sleep_for(1h), 1ms)), timeout_error);
}

}  // namespace
}  // namespace weft::testing::timers::real_pool_tests
