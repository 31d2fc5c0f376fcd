#include <future>
#include <memory>
#include <stdexcept>

#include "fixtures.hpp"

namespace weft::testing::promise_tests {
namespace {

using Promise = virtual_time;

TEST_F(Promise, GivesEveryKindOfResult) {
  promise<> nothing;
  EXPECT_TRUE(nothing.set_value());
  EXPECT_NO_THROW(nothing.get_future().get());

  promise<std::unique_ptr<int>> owned;
  owned.set_value(std::make_unique<int>(3));
  EXPECT_EQ(*owned.get_future().get(), 3);

  int target = 0;
  promise<int&> reference;
  reference.set_value(target);
  EXPECT_EQ(&reference.get_future().get(), &target);

  promise<int> failed;
  failed.set_exception(std::make_exception_ptr(std::out_of_range("callback")));
  EXPECT_THROW(failed.get_future().get(), std::out_of_range);
}

TEST_F(Promise, CompletedByACallbackResumesItsWaiterAtHomeWhichMayDestroyIt) {
  work_stealing_pool pool({.threads = 1});
  const std::thread::id home = thread_of(pool);
  void (*const callback)(void*) = [](void* user) {
    static_cast<promise<int>*>(user)->set_value(5);
  };
  std::jthread library;
  const auto call = [&]() -> task<int> {
    promise<int> done;
    future<int> pending = done.get_future();
    library = std::jthread(callback, &done);
    const int value = co_await pending;
    EXPECT_EQ(std::this_thread::get_id(), home);
    co_return value;
  };
  for (int round = 0; round < 100; ++round) ASSERT_EQ(pool.submit(call).get(), 5);
}

TEST_F(Promise, AbandonedIsAnErrorAtTheWaiter) {
  promise<int> forgotten;
  future<int> waiter = loop.spawn(forgotten.get_future());
  loop.run_until_idle();
  forgotten = promise<int>();
  EXPECT_THROW(loop.block_on(waiter), std::future_error);
}

TEST_F(Promise, LeavesALateValueWithItsCaller) {
  promise<std::unique_ptr<int>> late;
  EXPECT_THROW(loop.block_on(with_timeout(late.get_future(), 1s)), timeout_error);
  auto value = std::make_unique<int>(1);
  EXPECT_FALSE(late.set_value(std::move(value)));
  EXPECT_NE(value, nullptr);  // NOLINT(bugprone-use-after-move)
}

TEST_F(Promise, RacingACancelEitherDeliversOrSaysThatItDidNot) {
  thread_pool setter({.core_threads = 1});
  for (int round = 0; round < 500; ++round) {
    promise<int> racing;
    future<int> pending = racing.get_future();
    future<bool> delivered = setter.submit([&] { return racing.set_value(1); });
    if (round % 2 == 0) std::this_thread::yield();
    const bool cancelled = pending.cancel();
    ASSERT_NE(delivered.get(), cancelled);
    ASSERT_EQ(loop.block_on(outcome_of(std::move(pending))), cancelled ? "cancelled" : "done");
  }
}

TEST_F(Promise, RefusesMisuse) {
  promise<int> once;
  const future<int> pending = once.get_future();
  EXPECT_THROW(static_cast<void>(once.get_future()), std::logic_error);
  EXPECT_THROW(once.set_exception(nullptr), std::logic_error);
  once.set_value(1);
  EXPECT_THROW(once.set_value(2), std::logic_error);
  const promise<int> moved = std::move(once);
  EXPECT_THROW(once.set_value(3), std::logic_error);  // NOLINT(bugprone-use-after-move)
}

TEST_F(Promise, LogsAnExceptionThatNobodyTakes) {
  const captured_log log;
  promise<int>().set_exception(std::make_exception_ptr(std::runtime_error("unseen")));
  EXPECT_THAT(log.wait_for(1), ElementsAre(HasSubstr("unseen")));
}

}  // namespace
}  // namespace weft::testing::promise_tests
