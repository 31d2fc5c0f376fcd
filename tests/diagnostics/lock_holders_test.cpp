// Who holds a lock, and cycles of waits, in the dump.

#include <array>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "diagnostics/locking.hpp"

namespace diagnostics::locking {
namespace {

using LockHolders = locks_fixture;
using LockCycles = locks_fixture;
using LocksOnAPool = OnEachPool;
using ::testing::EndsWith;

auto has_deadlock() { return AllOf(HasSubstr("\ndeadlock:\n"), Not(HasSubstr("cycle of"))); }
auto has_open_cycle() {
  return AllOf(HasSubstr("\ndeadlock, unless"), Not(HasSubstr("deadlock:")));
}
auto has_no_cycle() { return Not(HasSubstr("\ndeadlock")); }

task<> keep(weft::mutex::guard /*guard*/, weft::event& signal, std::string& at) {
  at = next_line();
  co_await signal.wait();
}

task<weft::mutex::guard> lock_for_caller(weft::mutex& lock) {
  auto guard = co_await lock.lock();
  co_return guard;
}

/// Holds what `getting` gives, and then waits for `lock`.
template <class Getting>
task<> get_then_lock(Getting getting, weft::mutex& lock) {
  const auto held = co_await getting;
  const auto again = co_await lock.lock();
}

task<> try_then_lock(weft::mutex& lock) {
  const auto held = lock.try_lock();
  const auto again = co_await lock.lock();
}

TEST_F(LockHolders, AWaitNamesTheHolderAndWhereThatIsSuspended) {
  test.spawn(hold_while(first, await(signal.wait()), at), {.name = "holder"});
  test.spawn(take(first, other_at));
  const std::string text = dump();
  EXPECT_THAT(text, HasSubstr(" waits for mutex at " + other_at + ", on 'test', for 0.000 s\n" +
                              "        mutex held by " + named("hold_while") + " at " + at +
                              ", in job 'holder' on 'test'\n"));
  EXPECT_THAT(text, has_no_cycle());
}

TEST_F(LockHolders, ASelectNamesTheHolderOfEachLock) {
  test.spawn(hold_while(first, await(signal.wait()), at), {.name = "one"});
  test.spawn(hold_while(shared, await(signal.wait()), at), {.name = "two"});
  test.spawn(await(weft::select(first.lock(), shared.lock_shared(), signal.wait())));
  const std::string text = dump();
  const std::string holder = " held by " + named("hold_while") + " at " + at;
  EXPECT_THAT(text, AllOf(HasSubstr(" mutex" + holder + ", in job 'one'"),
                          HasSubstr(" shared_mutex" + holder + ", in job 'two'")));
}

TEST_F(LockHolders, ReadersAreCountedAndManyKindsAreCutShort) {
  for (int i = 0; i < 20; ++i) {
    test.spawn(share_while(shared, await(signal.wait()), at), {.name = "a"});
    test.spawn(share_while(shared, await(signal.wait()), at), {.name = "b" + std::to_string(i)});
  }
  test.spawn(take(shared, other_at));
  const std::string text = dump();
  EXPECT_THAT(text, AllOf(HasSubstr("shared_mutex held by 20 x " + named("share_while") + " at " +
                                    at + ", in job 'a' on 'test'\n"),
                          HasSubstr("shared_mutex held by 13 more\n")));
}

TEST_F(LockHolders, AGuardThatMovedToAnotherTaskIsThatOnes) {
  test.execute([this]() -> task<> {
    auto guard = co_await first.lock();
    test.spawn(keep(std::move(guard), signal, at), {.name = "heir"});
    const auto again = co_await first.lock();
  });
  const std::string text = dump();
  EXPECT_THAT(text, HasSubstr("mutex held by " + named("keep") + " at " + at + ", in job 'heir'"));
  EXPECT_THAT(text, has_no_cycle());
}

TEST_F(LockHolders, AGuardOutsideAnyTaskHasNoKnownOwner) {
  std::unique_ptr<weft::mutex::guard> kept;
  const auto by_this_thread = second.try_lock();
  test.execute([&]() -> task<> {
    auto guard = co_await first.lock();
    kept = std::make_unique<weft::mutex::guard>(std::move(guard));
    static_cast<void>(co_await weft::select(first.lock(), second.lock()));
  });
  EXPECT_THAT(dump(), EndsWith(" s\n        mutex held by an unknown owner\n"));
  kept.reset();
  EXPECT_EQ(dump(), "executor 'test'\n");
}

TEST_F(LockHolders, OneThatRunsIsKnownByItsJob) {
  weft::mutex::guard outside = first.try_lock();
  std::string text;
  const auto hold_and_dump = [&]() -> task<> {
    const auto guard = co_await first.lock();
    text = dump_tasks(test);
  };
  test.execute(hold_and_dump, {.name = "busy"});
  test.spawn(take(first, at));
  test.run_until_idle();
  outside.unlock();
  EXPECT_THAT(dump_tasks(test), AllOf(HasSubstr(", in job 'busy' on 'test'\n"), has_no_cycle()));
  test.run_until_idle();
  EXPECT_THAT(text, HasSubstr("mutex held by job 'busy' on 'test'\n"));
}

TEST_F(LockHolders, ALockThatIsGoneIsLeftAlone) {
  auto lock = std::make_unique<weft::mutex>();
  auto guard = lock->try_lock();
  auto waiting = test.spawn(take(*lock, at));
  test.run_until_idle();
  waiting.cancel();
  guard.unlock();
  lock.reset();
  EXPECT_THAT(dump_tasks(test), AllOf(HasSubstr("waits for mutex"), Not(HasSubstr("held by"))));
}

TEST_F(LockCycles, TwoTasksOnTwoExecutorsAreADeadlock) {
  weft::test_executor other({.name = "other"});
  const weft::test_executor unrelated;
  test.spawn(forwards(), {.name = "a"});
  other.spawn(backwards(), {.name = "b"});
  test.run_until_idle();
  other.run_until_idle();
  test.run_until_idle();
  const std::string a = " at " + at + ", in job 'a' on 'test'\n";
  const std::string b = " at " + at + ", in job 'b' on 'other'\n";
  const std::string waits = "  " + named("cross") + " waits for mutex";
  const std::string held = "      mutex held by " + named("cross");
  const std::string cycle = "\ndeadlock:\n" + waits + a + held + b + waits + b + held + a;
  EXPECT_THAT(weft::dump_tasks(), EndsWith(cycle));
  EXPECT_THAT(dump_tasks(other), EndsWith(cycle));
  EXPECT_THAT(dump_tasks(unrelated), has_no_cycle());
}

TEST_F(LockCycles, ATaskThatOnlyWaitsBehindADeadlockIsNoPartOfIt) {
  test.spawn(when_all(forwards(), backwards()));
  test.run_until_idle();
  weft::test_executor other;
  other.spawn(take(first, at), {.name = "behind"});
  other.run_until_idle();
  const std::string text = dump_tasks(other);
  ASSERT_THAT(text, has_deadlock());
  EXPECT_THAT(text.substr(text.find("\ndeadlock:")),
              AllOf(HasSubstr("  2 x " + named("cross")), Not(HasSubstr("behind"))));
}

TEST_F(LockCycles, ATaskMayDeadlockWithItselfHoweverItGotTheGuard) {
  std::array<weft::mutex, 5> locks;
  test.spawn(get_then_lock(locks[0].lock(), locks[0]));
  test.spawn(get_then_lock(lock_for_caller(locks[1]), locks[1]));
  test.spawn(get_then_lock(weft::with_timeout(locks[2].lock(), 1s), locks[2]));
  test.spawn(get_then_lock(weft::select(locks[3].lock(), signal.wait()), locks[3]));
  test.spawn(try_then_lock(locks[4]));
  EXPECT_THAT(dump(), AllOf(HasSubstr("\n4 x deadlock:\n  " + named("get_then_lock")),
                            HasSubstr("\ndeadlock:\n  " + named("try_then_lock"))));
  test.shutdown_now();
  test.run_until_idle();
}

TEST_F(LockCycles, AHolderThatAwaitsAWaiterIsADeadlock) {
  weft::test_executor other;
  const auto dump_with_child = [&](task<> child) {
    auto parent = test.spawn(hold_while(first, std::move(child), at));
    test.run_until_idle();
    other.run_until_idle();
    const std::string text = dump();
    parent.cancel();
    test.run_until_idle();
    other.run_until_idle();
    test.run_until_idle();
    return text;
  };
  const auto child = [this] { return take(first, other_at); };
  const auto spawns = [&](weft::scope& children) -> task<> {
    children.spawn(child());
    co_return;
  };
  const auto spawns_and_waits = [&](weft::scope& children) {
    children.spawn(child());
    return child();
  };
  const auto moves = [&]() -> task<> {
    co_await other.schedule();
    co_await child();
  };
  EXPECT_THAT(dump_with_child(child()), has_deadlock());
  EXPECT_THAT(dump_with_child(await(when_all(child(), child(), weft::yield()))), has_deadlock());
  EXPECT_THAT(dump_with_child(weft::with_scope(spawns)), has_deadlock());
  EXPECT_THAT(dump_with_child(weft::with_scope(spawns_and_waits)), has_deadlock());
  EXPECT_THAT(dump_with_child(test.run(child)), has_deadlock());
  EXPECT_THAT(dump_with_child(weft::with_stop_token(child(), {})), has_deadlock());
  EXPECT_THAT(dump_with_child(await(weft::select(first.lock(), first.lock()))), has_deadlock());

  const auto spawns_and_sleeps = [&](weft::scope& children) {
    children.spawn(child());
    return weft::sleep_for(1h);
  };
  EXPECT_THAT(dump_with_child(weft::with_scope(spawns_and_sleeps)), has_open_cycle());
  EXPECT_THAT(dump_with_child(await(when_all(child(), signal.wait()))), has_open_cycle());
  EXPECT_THAT(dump_with_child(weft::with_timeout(child(), 1h)), has_open_cycle());
  EXPECT_THAT(dump_with_child(await(when_any(child(), signal.wait()))), has_open_cycle());
  EXPECT_THAT(dump_with_child(await(weft::select(first.lock(), signal.wait()))), has_open_cycle());

  EXPECT_THAT(dump_with_child(moves()), has_deadlock());
}

TEST_F(LockCycles, ATimeoutOnAJobReachesTheCycleInIt) {
  test.spawn(
      weft::as_result(weft::with_timeout(test.spawn(when_all(forwards(), backwards())), 1s)));
  EXPECT_THAT(dump(), has_open_cycle());
  test.advance(1s);
  EXPECT_EQ(dump(), "executor 'test'\n");
}

TEST_F(LockCycles, ATimeoutDoesNotReachThroughAShield) {
  weft::mutex::guard* lent = nullptr;
  const auto relock = [&]() -> task<> {
    auto guard = co_await first.lock();
    lent = &guard;
    co_await weft::with_timeout(weft::shield(take(first, at)), 1s);
  };
  test.execute(relock);
  EXPECT_THAT(dump(), has_deadlock());
  lent->unlock();
  test.run_until_idle();
}

TEST_F(LockCycles, ASiblingThatIsReadyMayStillUnlockItsParentsGuard) {
  std::string text;
  const auto dump_and_unlock = [&](weft::mutex::guard& guard) -> task<> {
    co_await weft::yield();
    co_await weft::yield();
    text = dump_tasks(test);
    guard.unlock();
  };
  const auto parent = [&]() -> task<> {
    auto guard = co_await first.lock();
    co_await when_all(take(first, at), dump_and_unlock(guard));
  };
  test.block_on(parent());
  EXPECT_THAT(text, has_open_cycle());
}

TEST_F(LockCycles, ASecondShareBehindAWriterIsADeadlock) {
  const auto share_again = [this]() -> task<> {
    co_await holding.wait();
    const auto again = co_await shared.lock_shared();
  };
  test.spawn(share_while(shared, await(signal.wait()), at));
  test.spawn(share_while(shared, share_again(), at));
  test.spawn(take(shared, other_at));
  EXPECT_THAT(dump(), has_no_cycle());
  holding.count_down(2);
  const std::string text = dump();
  ASSERT_THAT(text, has_deadlock());
  EXPECT_THAT(text.substr(text.find("\ndeadlock:")),
              AllOf(HasSubstr("for shared_mutex (shared)"), HasSubstr("(exclusive)")));
  test.shutdown_now();
  test.run_until_idle();
}

TEST_F(LockCycles, ASecondShareBehindAWriterWithATimeoutIsNone) {
  const auto share_again = [this]() -> task<> {
    co_await signal.wait();
    const auto again = co_await shared.lock_shared();
  };
  auto reader = test.spawn(share_while(shared, share_again(), at));
  test.spawn(weft::as_result(weft::with_timeout(take(shared, other_at), 1s)));
  test.run_until_idle();
  signal.set();
  EXPECT_THAT(dump(), has_open_cycle());
  test.block_on(reader);
}

task<> descend_to(task<> bottom, int depth) {
  task<> next = depth == 0 ? std::move(bottom) : descend_to(std::move(bottom), depth - 1);
  co_await next;
}

TEST_F(LockCycles, MayLeadThroughAChainOfAnyLength) {
  test.spawn(hold_while(first, descend_to(take(first, other_at), 20'000), at));
  EXPECT_THAT(dump(), has_deadlock());
}

TEST_P(LocksOnAPool, ADeadlockIsNamed) {
  weft::mutex left;
  weft::mutex right;
  weft::latch holding(2);
  std::array<std::string, 2> at;
  const auto pool = make_pool(2);
  pool->spawn(cross(left, right, holding, at[0]));
  pool->spawn(cross(right, left, holding, at[1]));
  EXPECT_THAT(dump_with(*pool, "\ndeadlock:"), HasSubstr("\ndeadlock:\n  2 x " + named("cross")));
}

/// Takes each lock while it holds nothing, so there is never a cycle. A copy that is not atomic may
/// still see two of these each hold one lock and wait for the other.
task<> alternate(weft::mutex& one, weft::shared_mutex& other, int start) {
  for (int turn = start; turn < 60; ++turn) {
    if (turn % 2 == 0) {
      auto guard = co_await one.lock();
      const auto moved = std::move(guard);
      co_await weft::sleep_for(1us);
    } else if (turn % 3 == 0) {
      const auto guard = co_await other.lock();
      co_await weft::yield();
    } else {
      const auto outcome = co_await weft::select(other.lock_shared(), weft::sleep_for(20us));
      co_await weft::sleep_for(1us);
    }
  }
}

task<> contend_for_short_lived_locks() {
  const auto one = std::make_unique<weft::mutex>();
  const auto other = std::make_unique<weft::shared_mutex>();
  std::vector<task<>> tasks(6);
  for (int i = 0; task<> & each : tasks) each = alternate(*one, *other, i++);
  static_cast<void>(co_await weft::as_result(weft::with_timeout(when_all(std::move(tasks)), 5ms)));
}

TEST_P(LocksOnAPool, BusyLocksThatComeAndGoShowNoCycle) {
  const auto pool = make_pool(2);
  const auto dump_until_stopped = [](const std::stop_token& token) {
    for (; !token.stop_requested(); std::this_thread::yield()) {
      ASSERT_THAT(weft::dump_tasks(), has_no_cycle());
    }
  };
  const std::jthread reader(dump_until_stopped);
  for (int round = 0; round < 20; ++round) {
    auto running = pool->spawn(contend_for_short_lived_locks());
    EXPECT_THAT(dump_tasks(*pool), has_no_cycle());  // The reader may get no CPU.
    weft::sync_wait(contend_for_short_lived_locks());
    running.get();
  }
}

INSTANTIATE_ON_EACH_POOL(LocksOnAPool);

}  // namespace
}  // namespace diagnostics::locking
