#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

#include <weft/weft.hpp>

#include "support/gate.hpp"
#include "support/sample_tasks.hpp"

namespace weft::testing::block_on_tests {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using thread_id = std::thread::id;

task<thread_id> own_thread() { co_return std::this_thread::get_id(); }

/// Holds its thread until all others have come.
task<> meet(gate& all) {
  all.open();
  all.wait();
  co_return;
}

class BlockOn : public ::testing::Test {
 protected:
  void TearDown() override { release.open(); }

  void hold_worker() {
    pool.execute([this] {
      held.open();
      release.wait();
    });
    held.wait();
  }

  const thread_id caller = std::this_thread::get_id();
  gate held;
  gate release;
  work_stealing_pool pool{{.threads = 1, .stall_threshold = 0s}};
};

TEST_F(BlockOn, GivesTheResultOrTheExceptionOfAnyAwaitable) {
  EXPECT_EQ(pool.block_on(fib(20)), 6765);
  EXPECT_EQ(pool.block_on(give_after(1ms, 7)), 7);
  EXPECT_EQ(pool.block_on(when_all(fib(3), fib(4))), std::tuple(2, 3));
  future<std::unique_ptr<int>> named = pool.submit([] { return std::make_unique<int>(4); });
  EXPECT_EQ(*pool.block_on(named), 4);
  EXPECT_THAT([&] { pool.block_on(fail_after(1ms, "thrown")); },
              ThrowsMessage<std::runtime_error>("thrown"));
  EXPECT_THROW(pool.block_on(with_timeout(wait_for_ever(), 1ms)), timeout_error);
  EXPECT_THROW(pool.block_on(task<>()), std::logic_error);
}

TEST_F(BlockOn, StartsOnTheCallerAndCountsAsAJob) {
  const auto body = [&]() -> task<thread_id> {
    EXPECT_EQ(pool.stats().active_count, 1);
    co_return std::this_thread::get_id();
  };
  EXPECT_EQ(pool.block_on(body()), caller);
  EXPECT_EQ(pool.stats().completed_task_count, 1);
}

TEST_F(BlockOn, NeedsNoWorkerToForkSpawnAndYield) {
  hold_worker();
  EXPECT_EQ(pool.block_on(fib(22)), 17'711);

  bool is_set = false;
  const auto spin = [&]() -> task<> {
    mutex always_free;
    while (!is_set) {
      const auto guard = co_await always_free.lock();
    }
  };
  const auto set = [&]() -> task<> {
    co_await yield();
    is_set = true;
  };
  const auto body = [&](scope& children) -> task<> {
    children.spawn(spin());
    co_await when_all(spin(), set());
  };
  pool.block_on(with_scope(body));
  EXPECT_TRUE(is_set);
}

TEST_F(BlockOn, RunsNoJobThatIsQueuedSpawnedOrWoken) {
  event wake;
  const auto sleeper = [&]() -> task<thread_id> {
    co_await wake.wait();
    co_return std::this_thread::get_id();
  };
  strand serial(pool);
  std::vector<future<thread_id>> others;
  others.push_back(pool.spawn(sleeper()));
  hold_worker();
  others.push_back(pool.spawn(own_thread()));
  const auto body = [&]() -> task<> {
    others.push_back(pool.spawn(own_thread()));
    others.push_back(pool.spawn(own_thread(), {.priority = 1}));
    others.push_back(serial.spawn(own_thread()));
    wake.set();
    for (int i = 0; i < 100; ++i) co_await yield();
    co_await fib(20);
  };
  pool.block_on(body());
  for (const future<thread_id>& each : others) EXPECT_FALSE(each.is_ready());
  release.open();
  for (future<thread_id>& each : others) EXPECT_NE(each.get(), caller);
}

TEST_F(BlockOn, StealsAForkOfItsOwnJob) {
  gate forked(2);
  gate stolen(2);
  thread_id thief;
  const auto for_the_caller = [&]() -> task<> {
    thief = std::this_thread::get_id();
    co_await meet(stolen);
  };
  const auto first_on_worker = [&]() -> task<> {
    co_await meet(forked);
    co_await meet(stolen);
  };
  const auto on_worker = [&]() -> task<> {
    co_await when_all(first_on_worker(), for_the_caller());
  };
  const auto body = [&]() -> task<> { co_await when_all(meet(forked), on_worker()); };
  pool.block_on(body());
  EXPECT_EQ(thief, caller);
}

TEST_F(BlockOn, PassesOnTheOlderPartOfALargeForkThatWasSuspended) {
  constexpr int width = 1000;
  gate resumed(2);
  gate stolen;
  std::atomic<int> started = 0;
  // The first child ends the worker's turn, and the second holds the worker in the next.
  const auto child = [&](int index) -> task<> {
    ++started;
    for (mutex always_free; index == 0 && started == 1;) {
      const auto guard = co_await always_free.lock();
    }
    if (index == 1) {
      co_await meet(resumed);
      stolen.wait();
    }
    if (std::this_thread::get_id() == caller) stolen.open();
  };
  const auto on_worker = [&]() -> task<> {
    std::vector<task<>> children(width);
    for (int i = 0; i < width; ++i) children[i] = child(i);
    co_await when_all(children);
  };
  const auto body = [&]() -> task<> { co_await when_all(meet(resumed), on_worker()); };
  pool.block_on(body());
  EXPECT_EQ(started, width);
}

TEST_F(BlockOn, LeavesTheForksOfAnotherJob) {
  const auto block = [&]() -> task<> {
    held.open();
    release.wait();
    co_return;
  };
  const auto other_job = [&]() -> task<thread_id> {
    auto both = co_await when_all(block(), own_thread());
    co_return std::get<1>(both);
  };
  future<thread_id> other = pool.spawn(other_job());
  held.wait();
  // The caller searches while its job is on another pool.
  thread_pool elsewhere({.core_threads = 1});
  const auto release_later = [&]() -> task<> {
    co_await sleep_for(5ms);
    release.open();
  };
  pool.block_on(elsewhere.run(release_later));
  EXPECT_NE(other.get(), caller);
}

TEST(BlockOnAFullPool, ReachesEveryWorkerEvenIfOneSleptForTheCaller) {
  const int threads = static_cast<int>(std::thread::hardware_concurrency());
  work_stealing_pool pool({.threads = threads, .stall_threshold = 0s});
  for (int round = 0; round < 10; ++round) {
    gate all(threads + 1);
    std::vector<task<>> children;
    for (int i = 0; i <= threads; ++i) children.push_back(meet(all));
    EXPECT_EQ(pool.block_on(outcome_of(when_all(std::move(children)))), "done");
  }
}

TEST_F(BlockOn, ServesMoreCallersThanCanTakePart) {
  constexpr int callers = 80;
  std::atomic<std::int64_t> sum = 0;
  gate most(65);  // Those that take part, and the worker.
  const auto body = [&]() -> task<> {
    co_await meet(most);
    const std::int64_t value = co_await fib(12);
    sum += value;
  };
  {
    std::vector<std::jthread> threads(callers);
    for (std::jthread& each : threads) each = std::jthread([&] { pool.block_on(body()); });
  }
  EXPECT_EQ(sum, callers * 144);
}

TEST_F(BlockOn, WorksInAJobOfAThreadPoolAndKeepsItsContext) {
  thread_pool outer({.core_threads = 1});
  const auto name = []() -> task<std::string> { co_return std::string(current_job_name()); };
  const auto job = [&] {
    const std::string inside = pool.block_on(name());
    return inside + " " + sync_wait(name());
  };
  EXPECT_EQ(outer.submit(job, {.name = "outer"}).get(), "outer outer");
}

TEST_F(BlockOn, RefusesToBlockAWorkerOrItsOwnCaller) {
  const auto nested = [&]() -> task<> { co_return static_cast<void>(pool.block_on(fib(1))); };
  EXPECT_THAT(pool.spawn(outcome_of(nested())).get(), HasSubstr("block_on would block a worker"));
  EXPECT_THAT(pool.block_on(outcome_of(nested())), HasSubstr("Use co_await"));
}

TEST_F(BlockOn, IsStoppedByShutdownNowAndRefusedAfterwards) {
  const auto body = [&]() -> task<> {
    EXPECT_TRUE(pool.shutdown_now().empty());
    co_await fib(90);
  };
  EXPECT_THROW(pool.block_on(body()), cancelled_error);

  const tracker captured = make_tracker();
  EXPECT_THROW(pool.block_on(wait_for_ever(captured)), rejected_error);
  EXPECT_EQ(captured.use_count(), 1);
  EXPECT_TRUE(pool.await_termination(1h));
}

}  // namespace
}  // namespace weft::testing::block_on_tests
