#include <sched.h>

#include <atomic>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

#include "fixtures.hpp"
#include "support/child.hpp"
#include "support/gate.hpp"
#include "support/process.hpp"
#include "support/sample_tasks.hpp"
#include "support/thread_sanitizer.hpp"

namespace weft::testing::pools::run_blocking_tests {
namespace {

int twice(std::unique_ptr<int> value) { return 2 * *value; }
int call_twice(int value) { return sync_wait(run_blocking(twice, std::make_unique<int>(value))); }

TEST(RunBlocking, RunsElsewhereAndResumesAtHome) {
  work_stealing_pool pool({.threads = 1});
  const auto caller = []() -> task<> {
    const std::thread::id home = std::this_thread::get_id();
    const std::thread::id there = co_await run_blocking([] { return std::this_thread::get_id(); });
    EXPECT_NE(there, home);
    EXPECT_EQ(std::this_thread::get_id(), home);
  };
  pool.spawn(caller).get();
  EXPECT_EQ(call_twice(21), 42);
  EXPECT_THROW(sync_wait(run_blocking([] { throw std::range_error(""); })), std::range_error);
}

TEST(RunBlocking, StartsAtMost64ThreadsAndRefusesNothing) {
  std::atomic<int> ended = 0;
  gate started(64);
  gate released;
  const auto block = [&] {
    started.open();
    released.wait();
    ++ended;
  };
  test_executor loop;
  std::vector<task<>> calls;
  calls.reserve(2000);
  const int threads_before = thread_count();
  for (int i = 0; i < 2000; ++i) calls.push_back(run_blocking(block));
  EXPECT_EQ(thread_count(), threads_before);
  future<> all = loop.spawn(when_all(std::move(calls)));
  loop.run_until_idle();
  started.wait();
  EXPECT_THAT(dump_tasks(), ::testing::HasSubstr("64 x job on 'weft-blocking'"));
  released.open();
  loop.block_on(std::move(all));
  EXPECT_EQ(ended, 2000);
}

TEST(RunBlocking, CancellationReachesTheCall) {
  gate started;
  const auto block = [&](const std::stop_token& stop) {
    started.open();
    return gate().wait(stop) ? "opened" : "stopped";
  };
  work_stealing_pool pool({.threads = 1});
  future<const char*> call = pool.spawn(run_blocking(block));
  started.wait();
  call.cancel();
  EXPECT_STREQ(call.get(), "stopped");
}

TEST(RunBlocking, WorksInTheDestructorOfAnEarlierStatic) {
  expect_in_child(
      [] {
        static const struct earlier_static {
          ~earlier_static() {
            std::cerr << "gave " << call_twice(2) << '\n';
            test_executor().execute([] { throw std::runtime_error("still logged"); });
          }
        } earlier;
        std::exit(call_twice(3));  // NOLINT(concurrency-mt-unsafe): that is the subject.
      },
      6, "gave 4\n.*still logged");
}

TEST(RunBlocking, StartsNoMoreCallsOnceAJobExits) {
  expect_in_child(
      [] {
        static gate started(64);
        static std::atomic<int> calls{0};
        static std::vector<future<>>* jobs = nullptr;
        static const struct earlier_static {
          ~earlier_static() {
            std::thread([] { wait_all(*jobs); }).join();
            std::cerr << calls << " calls";
          }
        } earlier;
        const auto block = [](const std::stop_token& stop) {
          ++calls;
          started.open();
          gate().wait(stop);
        };
        thread_pool pool({.core_threads = 2});
        std::vector<future<>> all;
        all.reserve(100);
        for (int i = 0; i < 100; ++i) all.push_back(pool.spawn(run_blocking(block)));
        jobs = &all;
        started.wait();
        while (pool.stats().suspended_count < 100) std::this_thread::yield();
        pool.submit([] { std::exit(7); }).get();  // NOLINT(concurrency-mt-unsafe): the subject.
      },
      7, "64 calls");
}

TEST(RunBlocking, IsNotPinnedByItsFirstCaller) {
  expect_in_child([] {
    thread_pool pinned(
        {.core_threads = 1, .thread_factory = thread_options{.cpus = {::sched_getcpu()}}});
    const auto count_cpus = []() -> task<int> { co_return co_await run_blocking(available_cpus); };
    EXPECT_EQ(pinned.submit(count_cpus).get(), available_cpus());
  });
}

TEST(RunBlocking, WorksInAForkedChild) {
  if (under_thread_sanitizer) GTEST_SKIP() << "TSan allows no thread in such a child";
  EXPECT_EQ(call_twice(1), 2);
  EXPECT_EQ(status_of_fork([] {
              if (call_twice(2) != 4) std::abort();
            }),
            0);
}

}  // namespace
}  // namespace weft::testing::pools::run_blocking_tests
