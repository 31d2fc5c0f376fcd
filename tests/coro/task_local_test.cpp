#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "fixtures.hpp"
#include "support/gate.hpp"

namespace weft::testing {
namespace {

constexpr task_local<int> request;
constexpr task_local<std::string> user;
constexpr task_local<tracker> tracked;

int request_or_zero() { return request.get() != nullptr ? *request.get() : 0; }

task<int> read_request() {
  co_await yield();
  co_return request_or_zero();
}

/// How many of the leaves of a binary tree see `expected`.
task<int> leaves_that_see(int expected, int depth) {
  if (depth == 0) co_return request_or_zero() == expected ? 1 : 0;
  if (depth % 4 == 0) co_await yield();
  const auto [left, right] =
      co_await when_all(leaves_that_see(expected, depth - 1), leaves_that_see(expected, depth - 1));
  co_return left + right;
}

TEST(TaskLocal, IsSetOnlyInsideWith) {
  EXPECT_EQ(request.get(), nullptr);
  on_every_executor([]() -> task<> {
    EXPECT_EQ(request.get(), nullptr);
    const int inside = co_await request.with(7, read_request());
    EXPECT_EQ(inside, 7);
    EXPECT_EQ(request.get(), nullptr);
  });
}

TEST(TaskLocal, AnInnerValueHidesTheOuterAndLeavesOtherVariables) {
  on_every_executor([]() -> task<> {
    const auto innermost = []() -> task<std::string> {
      co_return *user.get() + std::to_string(*request.get());
    };
    const auto middle = [&]() -> task<> {
      const std::string seen = co_await request.with(2, innermost());
      EXPECT_EQ(seen, "ada2");
      EXPECT_EQ(request_or_zero(), 1);
      const std::string ended = co_await outcome_of(request.with(3, fail_after(0s, "failed")));
      EXPECT_EQ(ended, "failed");
      EXPECT_EQ(request_or_zero(), 1);
    };
    co_await request.with(1, user.with("ada", middle()));
  });
}

TEST(TaskLocal, FollowsForksAndStealsAndKeepsSiblingsApart) {
  on_every_executor([]() -> task<> {
    const auto [one, two, none] =
        co_await when_all(request.with(1, leaves_that_see(1, 10)),
                          request.with(2, leaves_that_see(2, 10)), leaves_that_see(0, 10));
    EXPECT_THAT((std::array{one, two, none}), Each(1024));
  });
}

TEST(TaskLocal, FollowsLoopsRacesAndCancelScopes) {
  on_every_executor([]() -> task<> {
    std::atomic<int> sum = 0;
    const auto add = [&](int /*index*/) { sum += request_or_zero(); };
    const std::vector<int> ten(10);
    co_await request.with(1, parallel_for(0, 1000, add));
    co_await request.with(100, for_each(ten, 3, add));
    EXPECT_EQ(sum, 2000);

    const auto [won, lost] = co_await request.with(3, when_any(read_request(), wait_for_ever()));
    EXPECT_EQ(won, 3);
    const int nested = co_await request.with(4, shield(with_timeout(read_request(), 1h)));
    EXPECT_EQ(nested, 4);
  });
}

TEST(TaskLocal, AScopesChildGetsTheValuesOfItsSpawnerAndOutlivesThem) {
  on_every_executor([]() -> task<> {
    event spawner_ended;
    std::array<int, 4> seen{};
    const auto note = [&](std::size_t place) -> task<> {
      co_await spawner_ended.wait();
      seen.at(place) = request_or_zero();
    };
    const auto spawn_into = [&](scope& children) -> task<> {
      children.spawn(note(1));
      co_return;
    };
    const auto body = [&](scope& children) -> task<> {
      children.spawn(note(0));
      co_await request.with(2, spawn_into(children));
      std::thread([&] {
        children.spawn(note(2));
        test_executor().execute([&] { children.spawn(note(3)); });
      }).join();
      spawner_ended.set();
    };
    co_await request.with(1, with_scope(body));
    EXPECT_THAT(seen, ElementsAre(1, 2, 1, 0));
  });
}

TEST(TaskLocal, FollowsEveryWayToAnotherExecutor) {
  thread_pool other({.core_threads = 1});
  thread_pool third({.core_threads = 1});
  on_every_executor([&]() -> task<> {
    const auto travel = [&]() -> task<std::vector<int>> {
      std::vector<int> seen;
      for (executor* const next : std::array<executor*, 3>{&other, &third, &other}) {
        co_await next->schedule();
        seen.push_back(request_or_zero());
      }
      promise<int> executed;
      std::vector<future<int>> jobs;
      jobs.push_back(executed.get_future());
      third.execute([done = std::move(executed)]() mutable { done.set_value(request_or_zero()); });
      jobs.push_back(third.submit(&request_or_zero));
      jobs.push_back(third.spawn(read_request()));
      jobs.push_back(third.schedule_after(1us, &request_or_zero));
      for (future<int>& each : jobs) {
        const int value = co_await each;
        seen.push_back(value);
      }
      seen.push_back(sync_wait(read_request()));
      co_return seen;
    };
    const std::vector<int> seen = co_await request.with(5, travel());
    EXPECT_EQ(seen, std::vector<int>(8, 5));
    // The call comes before the value is set, and the job starts after.
    const int run = co_await request.with(6, other.run(&request_or_zero));
    EXPECT_EQ(run, 6);
  });
}

TEST(TaskLocal, ADetachedJobKeepsItsValueUntilItEndsAndLeavesNothingToTheNext) {
  thread_pool pool({.core_threads = 1});
  gate go;
  const tracker held = make_tracker();
  future<bool> detached;
  future<bool> dropped;
  const auto is_set = [&] {
    go.wait();
    return tracked.get() != nullptr && *tracked.get() == held;
  };
  const auto start = [&]() -> task<> {
    detached = pool.submit(is_set);
    dropped = pool.submit(is_set);
    co_return;
  };
  sync_wait(tracked.with(held, start()));
  future<bool> next = pool.submit(is_set);
  EXPECT_TRUE(dropped.cancel());
  EXPECT_EQ(held.use_count(), 2);
  go.open();
  EXPECT_TRUE(detached.get());
  EXPECT_EQ(held.use_count(), 1);
  EXPECT_FALSE(next.get());
}

TEST_F(virtual_time, AJobThatStartsItsSuccessorKeepsNoOldTaskLocalValue) {
  const tracker held = make_tracker();
  long most_copies = 0;
  int left = 100;
  std::function<task<>()> hand_over = [&]() -> task<> {
    most_copies = std::max(most_copies, held.use_count());
    if (--left > 0) loop.spawn(tracked.with(held, hand_over()));
    co_return;
  };
  loop.spawn(hand_over());
  loop.run_until_idle();
  EXPECT_EQ(left, 0);
  EXPECT_EQ(most_copies, 3);  // Ours, the inherited value and the new one.
}

TEST_F(virtual_time, ANewTaskLocalAtAnOldAddressIsUnset) {
  std::optional<task_local<int>> variable(std::in_place);
  future<bool> is_unset;
  const auto start = [&]() -> task<> {
    is_unset = loop.schedule_after(1s, [&] { return variable->get() == nullptr; });
    co_return;
  };
  loop.block_on(variable->with(1, start()));
  variable.emplace();
  loop.advance(1s);
  EXPECT_TRUE(is_unset.get());
}

TEST_F(virtual_time, CancellationPassesThroughATaskLocal) {
  EXPECT_EQ(loop.block_on(outcome_of(with_timeout(request.with(1, wait_for_ever()), 1s))),
            "timed out");
}

TEST(TaskLocal, ATimeoutsCallbackDoesNotSeeTheTaskThatItInterrupts) {
  on_every_real_executor([]() -> task<> {
    std::atomic<int> seen = -1;
    const auto time_out = [&]() -> task<> {
      const std::stop_callback note(current_stop_token(), [&] { seen = request_or_zero(); });
      co_await wait_for_ever();
    };
    const auto stay_busy = [&]() -> task<> {
      semaphore free(1);
      while (seen < 0) static_cast<void>(co_await free.acquire());
    };
    co_await when_all(outcome_of(with_timeout(time_out(), 1ms)), request.with(2, stay_busy()));
    EXPECT_EQ(seen, 0);
  });
}

TEST(TaskLocal, OnErrorSeesTheValuesOfTheJobThatFailed) {
  std::vector<int> seen;
  test_executor loop(
      {.on_error = [&](const std::exception_ptr&) { seen.push_back(request_or_zero()); }});
  const auto start = [&]() -> task<> {
    const auto fail = [] { throw std::runtime_error("lost"); };
    loop.execute(fail);
    loop.schedule_at_fixed_rate(1s, 1h, fail);
    co_return;
  };
  loop.block_on(request.with(7, start()));
  loop.advance(1s);
  EXPECT_THAT(seen, ElementsAre(7, 7));
}

TEST(TaskLocal, ADeadlockIsRefusedThroughIt) {
  thread_pool pool({.core_threads = 1});
  const auto blocks = [&] { sync_wait(request.with(1, pool.submit([] {}))); };
  EXPECT_THROW(pool.submit(blocks).get(), std::logic_error);
}

TEST(JobName, FollowsJobsThatHaveNoneOfTheirOwn) {
  thread_pool pool({.core_threads = 2});
  const auto name = [] { return std::string(current_job_name()); };
  const auto parent = [&]() -> task<std::vector<std::string>> {
    auto [run, submitted, spawned, renamed] =
        co_await when_all(pool.run(name), pool.submit(name), pool.spawn(pool.run(name)),
                          pool.submit(name, {.name = "own"}));
    co_return std::vector{run, submitted, spawned, renamed};
  };
  EXPECT_THAT(pool.spawn(parent, {.name = "import"}).get(),
              ElementsAre("import", "import", "import", "own"));
  EXPECT_EQ(pool.submit(name).get(), "");
}

}  // namespace
}  // namespace weft::testing
