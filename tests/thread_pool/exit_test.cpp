// A job that calls `exit`, and a forked child that does, end the process with their status.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <iostream>

#include "fixtures.hpp"
#include "support/child.hpp"

// NOLINTBEGIN(concurrency-mt-unsafe): that is the subject.
namespace weft::testing::pools::exit_tests {
namespace {

constexpr int status = 7;

void leave() { std::exit(status); }

task<> leave_after_a_wait() {
  co_await sleep_for(1ms);
  leave();
}

class Exit : public on_both_pools {
 protected:
  /// As if it had been declared `static` at this point.
  template <int Number = 0>
  executor& static_pool(int threads) {
    static const std::unique_ptr<executor> pool = make_pool(threads, "static");
    return *pool;
  }
};
INSTANTIATE_TEST_SUITE_P(, Exit, both_pools(), ::testing::PrintToStringParamName());

TEST_P(Exit, InAJobOrATaskOfAStaticPool) {
  expect_in_child([this] { static_pool(2).submit(leave).get(); }, status);
  expect_in_child([this] { static_pool(1).spawn(leave_after_a_wait()).get(); }, status);
  expect_in_child([this] { static_pool(1).schedule_after(1ms, leave).get(); }, status);
}

TEST(ExitInBlockOn, OnTheCallerOrOnAWorker) {
  const auto leave_at_once = []() -> task<> { co_return leave(); };
  const auto block_on = [](task<> body) {
    static work_stealing_pool pool({.threads = 2});
    pool.block_on(body);
  };
  expect_in_child([&] { block_on(leave_at_once()); }, status);
  expect_in_child([&] { block_on(leave_after_a_wait()); }, status);
}

TEST_P(Exit, LetsRunningJobsEndAndStartsNoMoreBeforeEarlierStaticsGo) {
  expect_in_child(
      [this] {
        static std::atomic<int> running{0};
        static std::atomic<int> started{0};
        static const struct earlier_static {
          ~earlier_static() {
            const int before = started;
            // A pool that went on would start many in this time.
            std::this_thread::sleep_for(20ms);
            std::cerr << running << " running, " << started - before << " started";
          }
        } earlier;
        executor& pool = static_pool(3);
        const auto for_ever = []() -> task<> {
          for (;;) {
            ++started;
            ++running;
            std::this_thread::yield();
            --running;
            co_await yield();
          }
        };
        pool.execute(for_ever);
        pool.execute(for_ever);
        pool.spawn(leave_after_a_wait()).get();
      },
      status, "^0 running, 0 started");
}

TEST_P(Exit, DoesNotWaitForEverForAJobThatIsStuck) {
  expect_in_child(
      [this] {
        executor& pool = static_pool(2);
        const busy_threads stuck(pool);
        pool.submit(leave).get();
      },
      status);
}

TEST_P(Exit, AnotherStaticPoolStillRunsWhatItHasQueued) {
  expect_in_child(
      [this] {
        executor& other = static_pool<0>(1);
        gate never;
        future<bool> first =
            other.submit([&](const std::stop_token& stop) { return never.wait(stop); });
        other.execute([] { std::cerr << "flushed"; });
        static_pool<1>(1).execute(leave);
        first.get();  // The main thread must not go on from here, and end the process first.
      },
      status, "flushed");
}

TEST_P(Exit, AnotherStaticPoolMayBeWaitingForTheJob) {
  expect_in_child(
      [this] {
        executor& inner = static_pool<0>(1);
        static_pool<1>(1).spawn(inner.run(leave)).get();
      },
      status, "exit leaves jobs unfinished");
}

TEST_P(Exit, AnotherStaticPoolMayBeInSyncWaitForTheJob) {
  expect_in_child(
      [this] {
        executor& inner = static_pool<0>(1);
        static thread_pool outer({.core_threads = 1});
        outer.submit([&] { sync_wait(inner.run(leave)); }).get();
      },
      status);
}

TEST_P(Exit, WaitsForAJobOfAnotherStaticPoolThatSleepsInSyncWait) {
  expect_in_child(
      [this] {
        executor& first = static_pool<0>(1);
        static thread_pool second({.core_threads = 1});
        second.execute([] {
          sync_wait(sleep_for(1500ms));  // Longer than exit waits for a pool where nothing runs.
          std::cerr << "flushed";
        });
        first.submit(leave).get();
      },
      status, "flushed");
}

TEST_P(Exit, WhileAnotherStaticPoolRejectsTheMainThread) {
  for (const bool is_delayed : {false, true}) {
    expect_in_child(
        [&] {
          executor& first = static_pool<0>(1);
          executor& second = static_pool<1>(1);
          // This job holds the destructor of `second` up until we are rejected.
          gate stopped;
          second.execute([&](const std::stop_token& stop) {
            gate().wait(stop);
            stopped.open();
            while (second.stats().rejected_count == 0) std::this_thread::yield();
          });
          first.execute(leave);
          stopped.wait();
          static_cast<void>(is_delayed ? second.schedule_after(1h, nothing)
                                       : second.submit(nothing));
        },
        status);
  }
}

TEST_P(Exit, LeavesTheMainThreadAloneWhileNoExecutorIsDestroyed) {
  expect_in_child(
      [this] {
        static gate exiting;
        static gate main_went_on;
        static_cast<void>(std::atexit([] {
          exiting.open();
          main_went_on.wait();
        }));
        const std::unique_ptr<executor> local = make_pool(2, "local");
        future<> last = local->submit(leave);
        exiting.wait();
        local->submit(nothing).get();
        main_went_on.open();
        last.get();
      },
      status);
}

TEST(ExitInAThreadHook, EndsTheProcess) {
  expect_in_child(
      [] {
        static thread_pool pool({.thread_factory = thread_options{.on_start = leave}});
        pool.submit(nothing).get();
      },
      status);
}

TEST_P(Exit, InAForkedChildDoesNotWaitForItsParentsThreads) {
  expect_in_child([this] {
    // Runs after the pool's destructor. To LeakSanitizer, a child has lost what other threads held.
    ::on_exit([](int given, void* /*unused*/) { std::_Exit(given); }, nullptr);
    static_pool(2).submit(nothing).get();
    EXPECT_EQ(WEXITSTATUS(status_of_fork(leave)), status);
  });
}

TEST(ExitOnATestExecutor, EndsTheProcess) {
  expect_in_child(
      [] {
        static test_executor loop;
        loop.block_on(leave_after_a_wait());
      },
      status);
}

}  // namespace
}  // namespace weft::testing::pools::exit_tests
// NOLINTEND(concurrency-mt-unsafe)
