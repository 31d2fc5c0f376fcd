#include <algorithm>
#include <array>
#include <atomic>
#include <stop_token>
#include <string>
#include <vector>

#include "diagnostics/common.hpp"

namespace diagnostics::dump_tests {
namespace {

using DumpOfAPool = OnEachPool;

/// A function of this file, as the dump writes it.
std::string function(const char* name) { return std::string("diagnostics::dump_tests::") + name; }

// Each of these sets `at` to the place where it waits.

task<> inner(weft::event& signal, std::string& at) {
  at = next_line();
  co_await signal.wait();
}

task<> outer(task<> child, std::string& at) {
  at = next_line();
  co_await child;
}

template <class Wrapped>
task<> await_wrapped(Wrapped wrapped, std::string& at) {
  at = next_line();
  static_cast<void>(co_await wrapped);
}

task<> lock_both(weft::mutex& first, weft::mutex& second, weft::latch& holding, std::string& at) {
  const auto one = co_await first.lock();
  holding.count_down();
  co_await holding.wait();
  at = next_line();
  const auto two = co_await second.lock();
}

task<> lock_both_in_reverse(weft::mutex& first, weft::mutex& second, weft::latch& holding,
                            std::string& at) {
  const auto two = co_await second.lock();
  holding.count_down();
  co_await holding.wait();
  at = next_line();
  const auto one = co_await first.lock();
}

task<> nap() { co_await weft::sleep_for(1h); }

task<> descend(int depth) {
  if (depth == 0) {
    co_await nap();
  } else {
    co_await descend(depth - 1);
  }
}

task<> nest_scopes(int depth) {
  const auto body = [depth](weft::scope& children) -> task<> {
    children.spawn(depth > 0 ? nest_scopes(depth - 1) : nap());
    co_return;
  };
  return weft::with_scope(body);
}

task<> nap_on(weft::executor& other) {
  co_await other.schedule();
  co_await nap();
}

template <class T>
struct server {
  task<> serve(T /*request*/) const { co_await weft::sleep_for(1h); }
};

class Dump : public ::testing::Test {
 public:
  std::string dump() {
    executor.run_until_idle();
    return dump_tasks(executor);
  }

  weft::event never;
  std::string inner_at;
  std::string outer_at;
  weft::test_executor executor;
};

TEST_F(Dump, ShowsTheJobTheTaskWhatItWaitsForWhereAndSinceWhen) {
  executor.advance(1h);
  executor.spawn(outer(inner(never, inner_at), outer_at), {.name = "request"});
  executor.advance(1500ms);
  EXPECT_EQ(dump(), "executor 'test'\n  job 'request' on 'test'\n    " + function("inner") +
                        " waits for event at " + inner_at + ", on 'test', for 1.500 s\n" +
                        "        awaited by " + function("outer") + " at " + outer_at + "\n");
}

TEST_F(Dump, ForgetsWhatHasEnded) {
  executor.spawn(inner(never, inner_at));
  executor.run_until_idle();
  never.set();
  EXPECT_EQ(dump(), "executor 'test'\n");
}

TEST_F(Dump, SaysWhatEachKindOfWaitIsFor) {
  weft::semaphore permits(0);
  weft::latch count(1);
  weft::channel<int> empty(0);
  weft::channel<int> full(0);
  weft::promise<> promised;
  auto all =
      executor.spawn(weft::when_all(permits.acquire(), count.wait(), empty.receive(), full.send(1),
                                    promised.get_future(), executor.spawn(nap())));
  const std::string text = dump();
  for (const char* what :
       {"semaphore", "latch", "channel receive", "channel send", "promise", "job", "sleep"}) {
    EXPECT_THAT(text, HasSubstr(std::string(" waits for ") + what + " at "));
  }
  all.cancel();
  executor.run_until_idle();
}

TEST_F(Dump, GivesTheUsersLineThroughEveryCombinator) {
  const auto expect_users_line = [&](auto wrapped, const char* what = "event") {
    auto waiting = executor.spawn(await_wrapped(std::move(wrapped), outer_at));
    const std::string text = dump();
    EXPECT_THAT(text,
                HasSubstr(function("await_wrapped") + " waits for " + what + " at " + outer_at));
    EXPECT_THAT(text, Not(HasSubstr("weft::")));
    never.set();
    executor.block_on(waiting);
    never.reset();
  };
  weft::interval ticks(1s);
  expect_users_line(weft::with_timeout(never.wait(), 1h));
  expect_users_line(weft::shield(weft::as_result(never.wait())));
  expect_users_line(weft::with_stop_token(never.wait(), std::stop_token()));
  expect_users_line(weft::when_all(never.wait(), weft::yield()));
  expect_users_line(weft::when_any(never.wait(), weft::sleep_for(1h)));
  expect_users_line(weft::when_any(std::vector{never.wait(), never.wait()}));
  expect_users_line(weft::select(never.wait(), weft::sleep_for(1h)), "select");
  expect_users_line(ticks.tick(), "sleep");
  expect_users_line(executor.run([this]() -> task<> { co_await never.wait(); }), "job");
}

TEST_F(Dump, FollowsAwaitersThroughCombinators) {
  executor.spawn(await_wrapped(when_all(with_timeout(inner(never, inner_at), 1h)), outer_at));
  const std::string text = dump();
  EXPECT_THAT(text, HasSubstr(inner_at + ", on 'test', for 0.000 s\n        awaited by " +
                              function("await_wrapped") + " at " + outer_at + "\n"));
}

TEST_F(Dump, NamesLambdasMembersAndTemplates) {
  static const server<int> instance;
  executor.spawn(instance.serve(1));
  executor.execute([]() -> task<> { co_await weft::sleep_for(1h); });
  EXPECT_THAT(dump(), AllOf(HasSubstr(' ' + function("server::serve waits for")),
                            HasSubstr("_Test::TestBody::(lambda) waits for")));
}

TEST_F(Dump, FoldsIdenticalEntriesAndGivesTheLongestWait) {
  for (int i = 0; i < 100; ++i) {
    executor.spawn(when_all(nap(), nap()), {.name = "request"});
    executor.advance(1s);
  }
  executor.spawn(nap(), {.name = "request"});
  executor.spawn(nap(), {.name = "other"});
  const std::string text = dump();
  EXPECT_THAT(text, HasSubstr("  100 x job 'request' on 'test'\n    2 x " + function("nap")));
  EXPECT_THAT(text, HasSubstr("for up to 100.000 s"));
  EXPECT_THAT(text, HasSubstr("\n  job 'request' on 'test'\n    " + function("nap")));
  EXPECT_EQ(std::ranges::count(text, '\n'), 7);
}

TEST_F(Dump, NestsChildrenUnderTheirScope) {
  executor.spawn(nest_scopes(1));
  EXPECT_THAT(dump(),
              HasSubstr("  job on 'test'\n    scope\n      scope\n        " + function("nap")));
}

TEST_F(Dump, StaysShortAndOnABoundedStackHoweverDeepTheTasks) {
  executor.spawn(descend(10'000));
  EXPECT_THAT(dump(), HasSubstr("awaited by more, which are left out"));
  executor.spawn(nest_scopes(50));
  const std::string text = dump();
  EXPECT_EQ(text.find(std::string(80, ' ')), std::string::npos);
  EXPECT_LT(std::ranges::count(text, '\n'), 70);
}

TEST_F(Dump, NamesFromTheUserStayOnTheirLine) {
  weft::test_executor odd({.name = "a\nb"});
  odd.spawn(nap(), {.name = "{}\r\n"});
  odd.run_until_idle();
  const std::string text = dump_tasks(odd);
  EXPECT_THAT(text, HasSubstr(R"(job '{}\x0d\n' on 'a\nb')"));
  EXPECT_EQ(std::ranges::count(text, '\n'), 3);
}

TEST_F(Dump, ShowsASwitchedTaskUnderItsJobOnceAndInTheDumpOfItsTarget) {
  weft::test_executor target({.name = "target"});
  auto switched = executor.spawn(outer(nap_on(target), outer_at), {.name = "switched"});
  executor.run_until_idle();
  EXPECT_THAT(dump(), HasSubstr("nap_on waits for its turn to move"));
  target.run_until_idle();

  const std::string everything = weft::dump_tasks();
  EXPECT_THAT(everything,
              HasSubstr("  job 'switched' on 'test'\n    job 'switched' on 'target'\n      " +
                        function("nap waits for sleep")));
  EXPECT_THAT(everything, ::testing::EndsWith(outer_at + "\nexecutor 'target'\n"));
  EXPECT_THAT(dump_tasks(target),
              AllOf(HasSubstr("\n  job 'switched' on 'target'"), HasSubstr(outer_at)));
  target.advance(1h);
}

TEST_F(Dump, TheDeadlockErrorNamesTheLinesOfTwoTasksOnTwoMutexes) {
  weft::mutex first;
  weft::mutex second;
  weft::latch holding(2);
  try {
    executor.block_on(when_all(lock_both(first, second, holding, inner_at),
                               lock_both_in_reverse(first, second, holding, outer_at)));
    FAIL() << "no deadlock";
  } catch (const weft::deadlock_error& error) {
    EXPECT_THAT(error.what(), HasSubstr("lock_both waits for mutex at " + inner_at));
    EXPECT_THAT(error.what(), HasSubstr("lock_both_in_reverse waits for mutex at " + outer_at));
  }
}

TEST_P(DumpOfAPool, NamesTheLinesOfTwoTasksDeadlockedOnTwoMutexes) {
  weft::mutex first;
  weft::mutex second;
  weft::latch holding(2);
  std::array<std::string, 2> at;
  const auto pool = make_pool(2);
  pool->spawn(lock_both(first, second, holding, at[0]));
  pool->spawn(lock_both_in_reverse(first, second, holding, at[1]));
  dump_with(*pool, "lock_both waits for mutex");
  const std::string text = dump_with(*pool, "lock_both_in_reverse waits for mutex");
  EXPECT_THAT(text, HasSubstr("lock_both waits for mutex at " + at[0] + ", on 'pool'"));
  EXPECT_THAT(text, HasSubstr("lock_both_in_reverse waits for mutex at " + at[1] + ", on 'pool'"));
}

TEST_P(DumpOfAPool, WorksWhileEveryWorkerIsStuck) {
  const auto pool = make_pool(1);
  pool->spawn(nap());
  const stuck_job stuck(*pool, {.name = "stuck"});
  EXPECT_THAT(weft::dump_tasks(), AllOf(HasSubstr("job 'stuck' on 'pool', running or ready"),
                                        HasSubstr("nap waits for sleep")));
}

TEST_P(DumpOfAPool, WorksInsideAJob) {
  const auto pool = make_pool(1);
  EXPECT_THAT(pool->submit([] { return weft::dump_tasks(); }, {.name = "curious"}).get(),
              HasSubstr("job 'curious' on 'pool', running or ready"));
}

/// Locks, times out, switches to `other` and races, all briefly.
task<> wait_in_many_ways(weft::executor& other, weft::mutex& shared) {
  const auto guard = co_await shared.lock();
  static_cast<void>(co_await weft::as_result(weft::with_timeout(weft::sleep_for(10us), 10us)));
  co_await other.schedule();
  co_await weft::when_any(weft::yield(), nap());
}

/// A tree of scopes and forks, with the above as its leaves.
task<> churn(weft::executor& other, weft::mutex& shared, int depth) {
  if (depth == 0) return wait_in_many_ways(other, shared);
  return weft::with_scope([&other, &shared, depth](weft::scope& children) -> task<> {
    children.spawn(churn(other, shared, depth - 1));
    co_await when_all(churn(other, shared, depth - 1), churn(other, shared, depth - 1));
  });
}

TEST_P(DumpOfAPool, IsSafeWhileTasksAndExecutorsComeAndGo) {
  weft::thread_pool other({.core_threads = 1});
  const auto pool = make_pool(2);
  pool->spawn(nap(), {.name = "constant"});
  dump_with(*pool, "nap waits");
  const auto dump_until_stopped = [&](const std::stop_token& token) {
    for (; !token.stop_requested(); std::this_thread::yield()) {
      ASSERT_THAT(weft::dump_tasks() + dump_tasks(other), HasSubstr("job 'constant' on 'pool'\n"));
    }
  };
  const std::jthread reader(dump_until_stopped);
  weft::mutex shared;
  for (int round = 0; round < 10; ++round) {
    auto on_pool = pool->spawn(churn(other, shared, 2), {.name = "churn"});
    // The reader may get no CPU.
    EXPECT_THAT(weft::dump_tasks(), HasSubstr("job 'constant' on 'pool'\n"));
    weft::sync_wait(churn(*pool, shared, 1));
    on_pool.get();
  }
}

INSTANTIATE_ON_EACH_POOL(DumpOfAPool);

}  // namespace
}  // namespace diagnostics::dump_tests
