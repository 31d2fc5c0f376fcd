// Who runs the loop, what may block beside it, and how it ends.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <poll.h>

#include <chrono>
#include <cstdlib>
#include <memory>
#include <optional>
#include <stdexcept>
#include <thread>
#include <vector>

#include <weft/weft.hpp>

#include "hosts.hpp"
#include "support/captured.hpp"
#include "support/child.hpp"
#include "support/gate.hpp"

namespace weft::testing::run_loop_tests {
namespace {

using namespace std::chrono_literals;

auto is_refused_with(const char* words) {
  return ::testing::ThrowsMessage<std::logic_error>(::testing::HasSubstr(words));
}

/// Returns once a task of `origin` sleeps on `target`, which is `loop` or a strand on it.
future<> send_visitor(executor& origin, executor& target, run_loop& loop) {
  const auto stay = [](executor& there) -> task<> {
    co_await there.schedule();
    co_await sleep_for(1h);
  };
  future<> visitor = origin.spawn(stay(target));
  while (loop.stats().pending_timer_count == 0) {
    pollfd watched{.fd = loop.native_handle(), .events = POLLIN, .revents = 0};
    ::poll(&watched, 1, -1);
    loop.poll();
  }
  return visitor;
}

TEST(LoopRun, LendsTheThreadUntilATaskShutsItDown) {
  run_loop loop;
  const auto main_task = [&]() -> task<std::thread::id> {
    co_await sleep_for(1ms);
    loop.shutdown();
    co_await sleep_for(1ms);
    co_return std::this_thread::get_id();
  };
  future<std::thread::id> ran_on = loop.spawn(main_task());
  loop.run();
  EXPECT_EQ(ran_on.get(), std::this_thread::get_id());
  loop.run();  // At once.
}

TEST(LoopRun, SendsAnErrorToItsHandlerAndGoesOn) {
  captured_errors errors;
  run_loop loop({.name = "ui", .on_error = errors.handler()});
  loop.execute([] { throw std::runtime_error("lost"); });
  loop.execute([&] { loop.shutdown(); });
  loop.run();
  EXPECT_THAT(errors.lines(), ::testing::ElementsAre("lost"));
  EXPECT_EQ(loop.name(), "ui");
}

TEST(LoopRun, IsRefusedInItsOwnTaskAndOnAWorker) {
  run_loop loop;
  future<> nested = loop.submit([&] { loop.run(); });
  poll_until_idle(loop);
  EXPECT_THAT([&] { nested.get(); }, is_refused_with("its own caller"));
  work_stealing_pool pool({.threads = 1});
  EXPECT_THAT([&] { pool.submit([&] { loop.run(); }).get(); }, is_refused_with("block a worker"));
}

TEST(LoopRun, RefusesASecondThreadAndEndsWhenAnotherDestroysIt) {
  std::optional<run_loop> loop(std::in_place);
  const std::jthread runner([&same = *loop] { same.run(); });
  const future<> sleeping = loop->spawn(sleep_for(1h));
  EXPECT_EQ(loop->submit([] { return std::this_thread::get_id(); }).get(), runner.get_id());
  EXPECT_THAT([&] { loop->poll(); }, is_refused_with("another thread"));
  EXPECT_THAT([&] { loop->run(); }, is_refused_with("another thread"));
  loop.reset();
  EXPECT_TRUE(sleeping.is_cancelled());
}

TEST(LoopDestructor, MayBeginWhileAnotherThreadIsInItsLastPoll) {
  for (int round = 0; round < 100; ++round) {
    std::optional<run_loop> loop(std::in_place);
    future<> ran = loop->submit([] {});
    const std::jthread host([&same = *loop] { same.poll(); });
    ran.get();
    loop.reset();
  }
}

TEST(LoopThread, MayNotBlockForOneOfItsJobs) {
  run_loop loop({.name = "ui"});
  strand serial(loop);
  loop.poll();
  const auto refused = is_refused_with("the thread that runs the run_loop 'ui'");
  const auto visit = [&]() -> task<> { co_await loop.schedule(); };
  EXPECT_THAT([&] { loop.submit([] {}).get(); }, refused);
  EXPECT_THAT([&] { serial.submit([] {}).get(); }, refused);
  EXPECT_THAT([&] { sync_wait(loop.submit([] {})); }, refused);
  EXPECT_THAT([&] { sync_wait(visit()); }, refused);

  future<> inside = loop.submit([&] { loop.submit([] {}).get(); });
  poll_until_idle(loop);
  EXPECT_THAT([&] { inside.get(); }, is_refused_with("would wait for ever"));
}

TEST(LoopThread, IsAlsoOneThatPollsInsideSyncWait) {
  run_loop loop;
  const auto host = [&]() -> task<> {
    loop.poll();
    co_return;
  };
  sync_wait(host());
  EXPECT_THAT([&] { loop.submit([] {}).get(); }, is_refused_with("the thread that runs"));
}

TEST(LoopThread, RunsItDuringAShutdownWithADeadline) {
  run_loop loop;
  loop.poll();
  future<> brief = loop.spawn(sleep_for(1ms));
  loop.shutdown();
  EXPECT_TRUE(loop.await_termination(1h));
  EXPECT_NO_THROW(brief.get());

  run_loop stubborn;
  const future<> endless = stubborn.spawn(sleep_for(1h));
  stubborn.poll();
  EXPECT_FALSE(stubborn.await_termination(1ms));
  const shutdown_report report = stubborn.shutdown_within(1h, 1ms);
  EXPECT_TRUE(!report.drained && report.terminated);
  EXPECT_TRUE(endless.is_cancelled());
}

TEST(LoopDestructor, EndsPendingWorkThoughNobodyEverRanIt) {
  future<int> queued;
  future<int> on_strand;
  future<> sleeping;
  future<> delayed;
  {
    run_loop loop;
    strand serial(loop);
    queued = loop.submit([] { return 1; });
    on_strand = serial.submit([] { return 2; });
    sleeping = loop.spawn(sleep_for(1h));
    delayed = loop.schedule_after(1h, [] {});
  }
  EXPECT_EQ(queued.get() + on_strand.get(), 3);
  EXPECT_TRUE(sleeping.is_cancelled() && delayed.is_cancelled());
}

TEST(LoopDestructor, WaitsForATaskThatIsAwayOnAPool) {
  thread_pool pool({.core_threads = 1});
  gate started;
  future<> away;
  {
    run_loop loop;
    away = loop.spawn(pool.run([&](const std::stop_token& stop) {
      started.open();
      gate().wait(stop);
    }));
    poll_until_idle(loop);
    started.wait();
  }
  EXPECT_TRUE(away.is_ready());
}

TEST(OtherDestructor, RunsTheLoopForATaskThatIsVisitingIt) {
  run_loop loop;
  strand on_loop(loop);
  thread_pool base({.core_threads = 1});
  for (executor* const target : std::initializer_list<executor*>{&loop, &on_loop}) {
    std::vector<std::unique_ptr<executor>> origins;
    origins.push_back(std::make_unique<work_stealing_pool>());
    origins.push_back(std::make_unique<thread_pool>());
    origins.push_back(std::make_unique<strand>(base));
    for (std::unique_ptr<executor>& origin : origins) {
      const future<> visitor = send_visitor(*origin, *target, loop);
      origin.reset();
      EXPECT_TRUE(visitor.is_cancelled());
    }
  }
}

TEST(OtherDestructor, RunsTheLoopForACleanUpThatBeginsOnlyThen) {
  run_loop loop;
  loop.poll();
  bool has_cleaned_up = false;
  const auto clean_up_when_stopped = [&]() -> task<> {
    try {
      co_await sleep_for(1h);
    } catch (const cancelled_error&) {  // NOLINT(bugprone-empty-catch)
    }
    co_await shield(loop.run([&] { has_cleaned_up = true; }));
  };
  work_stealing_pool({.threads = 1}).spawn(clean_up_when_stopped());
  EXPECT_TRUE(has_cleaned_up);
}

TEST(OtherDestructor, RunsTheLoopForAFutureThatWasHandedToATask) {
  run_loop loop;
  for (const bool blocks : {false, true}) {
    future<> sleeping = loop.spawn(sleep_for(1h));
    poll_until_idle(loop);
    const auto wait_for_it = [&]() -> task<> {
      sleeping.cancel();
      if (blocks) sleeping.wait();
      co_await shield(sleeping.ready());
    };
    thread_pool({.core_threads = 1}).spawn(wait_for_it());
    EXPECT_TRUE(sleeping.is_cancelled());
  }
}

TEST(OtherDestructor, RunsTheLoopForAJobOfAThirdExecutorThatIsVisitingIt) {
  run_loop loop;
  thread_pool between;
  future<> visitor = send_visitor(between, loop, loop);
  const auto wait_for_it = [&]() -> task<> { co_await visitor; };
  work_stealing_pool({.threads = 1}).spawn(wait_for_it());
  EXPECT_TRUE(visitor.is_cancelled());
}

TEST(OtherDestructor, DoesNotWakeALoopThatNobodyRunsForIt) {
  run_loop loop;
  loop.poll();
  thread_pool pool;
  sync_wait(pool.run([] {}));
  EXPECT_FALSE(has_work(loop));
}

TEST(OtherDestructor, InATaskOfTheLoopLetsOtherTasksUseTheLoop) {
  run_loop loop;
  std::optional<thread_pool> pool(std::in_place);
  const future<> visitor = send_visitor(*pool, loop, loop);
  const auto ask_the_loop = [&]() -> task<int> { co_return co_await loop.run([] { return 7; }); };
  future<int> answer;
  loop.execute([&] {
    answer = loop.spawn(ask_the_loop());
    pool.reset();
  });
  poll_until_idle(loop);
  EXPECT_EQ(answer.get(), 7);
}

TEST(OtherDestructor, LeavesTheLoopAloneIfItsTasksOnlyPostedThere) {
  bool has_run = false;  // The loop's destructor sets it.
  run_loop loop;
  loop.poll();
  {
    thread_pool pool({.core_threads = 1});
    pool.submit([&] { loop.execute([&] { has_run = true; }); }).get();
    pool.spawn(shield(sleep_for(5ms)));
  }
  EXPECT_FALSE(has_run);
}

TEST(LoopExit, ATaskMayCallExit) {
  expect_in_child(
      [] {
        static run_loop loop;
        loop.spawn(sleep_for(1h));
        loop.execute([] { std::exit(7); });  // NOLINT(concurrency-mt-unsafe)
        loop.run();
      },
      7);
}

TEST(LoopExit, NoJobStartsOnceExitHasPassedTheLoop) {
  expect_in_child(
      [] {
        static thread_pool pool;
        static run_loop loop;
        const future<> visitor = send_visitor(pool, loop, loop);
        loop.execute([] { std::exit(7); });  // NOLINT(concurrency-mt-unsafe)
        loop.execute([] { std::_Exit(1); });
        loop.run();
      },
      7);
}

TEST(LoopExit, ItsThreadRunsNothingOnceExitHasGivenUpOnIt) {
  expect_in_child(
      [] {
        static thread_pool pool;
        static event too_late;
        // Between the destructors of the loop and the pool.
        const auto wake_the_task = [] {
          too_late.set();
          std::this_thread::sleep_for(100ms);
        };
        ASSERT_EQ(std::atexit(wake_the_task), 0);
        static run_loop loop;
        const auto outlive_the_loop = []() -> task<> {
          pool.execute([] { std::exit(7); });  // NOLINT(concurrency-mt-unsafe)
          co_await too_late.wait();
          std::_Exit(1);
        };
        loop.spawn(shield(outlive_the_loop()));
        loop.run();
      },
      7, "exit leaves jobs unfinished");
}

TEST(LoopExit, AJobOfAPoolMayCallExitWhileTheMainThreadRunsIt) {
  expect_in_child(
      [] {
        static thread_pool pool;
        static run_loop loop;
        loop.spawn(pool.run([] { std::exit(7); }));  // NOLINT(concurrency-mt-unsafe)
        loop.run();
      },
      7);
}

}  // namespace
}  // namespace weft::testing::run_loop_tests
