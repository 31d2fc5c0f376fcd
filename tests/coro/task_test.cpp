#include <memory>
#include <stdexcept>

#include "fixtures.hpp"

namespace weft::testing::task_tests {
namespace {

using Task = virtual_time;

/// Gives `value` back, at once or after a real suspension.
template <class T>
task<T> echo(T value, bool suspends) {
  if (suspends) co_await yield();
  co_return std::forward<T>(value);
}

task<> set_flag(bool& flag, tracker /*held*/) {
  flag = true;
  co_return;
}

task<int> throw_now() {
  throw std::out_of_range("at once");
  co_return 0;
}

struct no_default {
  explicit no_default(int given) : value(given) {}
  const int value;
};

TEST_F(Task, RunsNothingUntilItIsAwaited) {
  bool ran = false;
  task<> lazy = set_flag(ran, nullptr);
  loop.run_until_idle();
  EXPECT_FALSE(ran);
  loop.block_on(lazy);
  EXPECT_TRUE(ran);
  EXPECT_FALSE(lazy.valid());
}

TEST_F(Task, IsFreedUnstartedWhenDroppedOrAssignedOver) {
  const tracker held = make_tracker();
  bool ran = false;
  {
    task<> lazy = set_flag(ran, held);
    lazy = set_flag(ran, held);
    EXPECT_EQ(held.use_count(), 2);
  }
  EXPECT_EQ(held.use_count(), 1);
  EXPECT_FALSE(ran);
}

TEST_F(Task, GivesValuesMoveOnlyValuesAndReferences) {
  on_every_executor([]() -> task<> {
    for (int round = 0; round < 2; ++round) {
      const bool suspends = round == 1;
      const no_default plain = co_await echo(no_default(7), suspends);
      EXPECT_EQ(plain.value, 7);
      const std::unique_ptr<int> owned = co_await echo(std::make_unique<int>(8), suspends);
      EXPECT_EQ(*owned, 8);
      int target = 0;
      const int& reference = co_await echo<int&>(target, suspends);
      EXPECT_EQ(&reference, &target);
      const int& constant = co_await echo<const int&>(target, suspends);
      EXPECT_EQ(&constant, &target);
    }
  });
}

TEST_F(Task, ThrowsItsExceptionAtTheAwaitBeforeAndAfterASuspension) {
  on_every_executor([]() -> task<> {
    const std::string early = co_await outcome_of(throw_now());
    EXPECT_EQ(early, "at once");
    const std::string late = co_await outcome_of(fail_after(1us, "later"));
    EXPECT_EQ(late, "later");
  });
}

TEST_F(Task, HasFreedItsParametersWhenItsAwaiterGoesOn) {
  on_every_executor([]() -> task<> {
    const tracker held = make_tracker();
    task<tracker> child = echo(held, true);
    co_await child;
    EXPECT_EQ(held.use_count(), 1);
  });
}

TEST_F(Task, AwaitedTwiceSaysToCallTheCoroutineAgain) {
  run([]() -> task<> {
    task<int> once = echo(1, false);
    co_await once;
    const std::string second = co_await outcome_of(std::move(once));
    EXPECT_THAT(second, HasSubstr("call the coroutine again"));
  });
  EXPECT_THROW(static_cast<void>(loop.spawn(task<int>())), std::logic_error);
  EXPECT_THROW(sync_wait(task<int>()), std::logic_error);
}

TEST(SyncWait, GivesEveryKindOfResultAndThrowsTheTasksException) {
  int target = 0;
  EXPECT_EQ(sync_wait(fib(10)), 55);
  EXPECT_EQ(*sync_wait(echo(std::make_unique<int>(2), true)), 2);
  EXPECT_EQ(&sync_wait(echo<int&>(target, true)), &target);
  EXPECT_THROW(sync_wait(throw_now()), std::out_of_range);
}

TEST(SyncWait, ServesTimersOnTheCallingThread) {
  const auto body = []() -> task<std::thread::id> {
    const time_point before = now();
    co_await sleep_for(2ms);
    EXPECT_GE(now() - before, 2ms);
    co_return std::this_thread::get_id();
  };
  EXPECT_EQ(sync_wait(body()), std::this_thread::get_id());
}

TEST(SyncWait, TakesAnyAwaitableAndNests) {
  work_stealing_pool pool({.threads = 1});
  EXPECT_EQ(sync_wait(pool.spawn(fib(10))), 55);
  const auto outer = []() -> task<std::int64_t> {
    const std::int64_t inner = sync_wait(fib(10));
    const std::int64_t after = co_await fib(5);
    co_return inner + after;
  };
  EXPECT_EQ(sync_wait(outer()), 60);
}

using AsResult = virtual_time;

TEST_F(AsResult, HoldsTheValueOrTheException) {
  run([]() -> task<> {
    auto owned = co_await as_result(echo(std::make_unique<int>(3), true));
    EXPECT_EQ(owned.error(), nullptr);
    EXPECT_EQ(*std::move(owned).value(), 3);

    int target = 0;
    const result<int&> reference = co_await as_result(echo<int&>(target, true));
    EXPECT_EQ(&reference.value(), &target);

    const result<void> nothing = co_await as_result(sleep_for(1s));
    EXPECT_TRUE(nothing.has_value());

    const result<int> failed = co_await as_result(throw_now());
    EXPECT_FALSE(failed.has_value());
    EXPECT_THROW(failed.value(), std::out_of_range);
  });
}

TEST_F(AsResult, KeepsAFailureFromCancellingItsSiblings) {
  auto [failed, slow] = loop.block_on(when_all(as_result(throw_now()), give_after(1h, 5)));
  EXPECT_FALSE(failed.has_value());
  EXPECT_EQ(slow, 5);
}

TEST_F(AsResult, DoesNotSwallowACancellation) {
  auto cancelled = with_stop_token(as_result(wait_for_ever()), stopped_token());
  EXPECT_THROW(static_cast<void>(loop.block_on(cancelled)), cancelled_error);
}

}  // namespace
}  // namespace weft::testing::task_tests
