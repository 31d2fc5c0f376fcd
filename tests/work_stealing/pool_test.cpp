#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>

#include <weft/weft.hpp>

#include "support/captured.hpp"
#include "support/gate.hpp"
#include "support/sample_tasks.hpp"
#include "support/thread_watch.hpp"

namespace weft::testing::pool_tests {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

task<std::thread::id> thread_after_moving_to(executor& pool) {
  co_await pool.schedule();
  co_return std::this_thread::get_id();
}

TEST(WorkStealingPool, HasAWorkerForEachAvailableCpuByDefault) {
  EXPECT_EQ(work_stealing_pool().stats().pool_size, available_cpus());
}

TEST(WorkStealingPool, RefusesABadNumberOfThreads) {
  for (const int threads : {0, -1, 1 << 20}) {
    EXPECT_THAT([&] { work_stealing_pool({.threads = threads}); },
                ::testing::ThrowsMessage<std::invalid_argument>(HasSubstr("threads")));
  }
}

TEST(WorkStealingPool, ScheduleMovesTheTaskWhileItsAwaiterResumesAtHome) {
  work_stealing_pool pool({.threads = 1});
  const std::thread::id worker = pool.submit([] { return std::this_thread::get_id(); }).get();
  const std::thread::id caller = std::this_thread::get_id();
  const auto awaiter = [&]() -> task<> {
    const std::thread::id moved_to = co_await thread_after_moving_to(pool);
    EXPECT_EQ(moved_to, worker);
    EXPECT_EQ(std::this_thread::get_id(), caller);
  };
  sync_wait(awaiter());
}

TEST(WorkStealingPool, ScheduleOnItsOwnPoolLetsOtherWorkGoFirst) {
  work_stealing_pool pool({.threads = 1});
  std::string order;
  const auto body = [&]() -> task<> {
    pool.execute([&] { order += "other "; });
    co_await pool.schedule();
    order += "self";
  };
  pool.submit(body).get();
  EXPECT_EQ(order, "other self");
}

TEST(WorkStealingPool, ReportsAnUnseenExceptionAndItsWorkerLivesOn) {
  captured_errors reported;
  work_stealing_pool pool({.threads = 1, .on_error = reported.handler()});
  pool.execute([] { throw std::runtime_error("plain"); });
  pool.spawn(fail_after(1us, "task"));
  EXPECT_THAT(reported.wait_for(2), ::testing::UnorderedElementsAre("plain", "task"));
  EXPECT_EQ(pool.submit([owned = std::make_unique<int>(4)] { return *owned; }).get(), 4);
}

TEST(WorkStealingPool, ShutdownRefusesNewWorkWhileAdmittedTasksStillFork) {
  event shut_down;
  work_stealing_pool pool({.threads = 2});
  auto admitted = pool.submit([&]() -> task<std::int64_t> {
    co_await shut_down.wait();
    co_return co_await fib(15);
  });
  pool.shutdown();
  EXPECT_THROW(pool.execute([] {}), rejected_error);
  EXPECT_THROW(sync_wait(thread_after_moving_to(pool)), rejected_error);
  shut_down.set();
  EXPECT_EQ(admitted.get(), 610);
  EXPECT_TRUE(pool.await_termination(1h));
}

TEST(WorkStealingPool, RefusesToBlockAWorkerAndSaysWhatToDo) {
  work_stealing_pool pool({.threads = 2});
  work_stealing_pool other({.threads = 1});
  promise<> unkept;
  future<> pending = unkept.get_future();
  const auto refusal_of = [&](const std::function<void()>& call) {
    return sync_wait(outcome_of(pool.submit(call)));
  };
  EXPECT_THAT(refusal_of([&] { pending.get(); }), HasSubstr("Use co_await"));
  EXPECT_THAT(refusal_of([] { sync_wait(fib(1)); }), HasSubstr("Use co_await"));
  EXPECT_THAT(refusal_of([&] { other.await_termination(1h); }), HasSubstr("Use co_await"));
}

TEST(WorkStealingPool, NeverRunsAQueuedTaskOnAThreadThatWaitsForIt) {
  std::mutex wanted;
  gate worker_held;
  gate waiting;
  const thread_watch threads;
  work_stealing_pool pool({.threads = 1, .stall_threshold = 0s});
  pool.execute([&] {
    worker_held.open();
    waiting.wait();
    threads.wait_until_blocked();  // The main thread is in get().
    EXPECT_EQ(pool.stats().queued_count, 2);
  });
  worker_held.wait();

  std::unique_lock held(wanted);
  future<int> needed = pool.submit([] { return 1; });
  future<std::thread::id> unrelated = pool.submit([&] {
    const std::lock_guard lock(wanted);
    return std::this_thread::get_id();
  });
  // Only this thread could run either job now, in each of the ways that it can wait.
  EXPECT_FALSE(needed.wait_for(5ms));
  EXPECT_THROW(sync_wait(with_timeout(thread_after_moving_to(pool), 5ms)), timeout_error);
  waiting.open();
  EXPECT_EQ(needed.get(), 1);
  held.unlock();
  EXPECT_NE(unrelated.get(), std::this_thread::get_id());
}

}  // namespace
}  // namespace weft::testing::pool_tests
