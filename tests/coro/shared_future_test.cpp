#include <future>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <weft/shared_future.hpp>

#include "fixtures.hpp"
#include "support/gate.hpp"

namespace weft::testing::shared_future_tests {
namespace {

using SharedFuture = virtual_time;

TEST(SharedFutureOnEveryExecutor, ServesTasksArmsAndThreadsAtOnce) {
  on_every_executor([]() -> task<> {
    const std::string text(40, 'x');
    promise<std::string> source;
    const shared_future<std::string> shared = source.get_future().share();
    const std::jthread reader([&text, shared] { EXPECT_EQ(shared.get(), text); });
    const std::jthread writer([&] { source.set_value(text); });
    const auto [first, second, chosen, ready] =
        co_await when_all(shared, shared, select(shared), select(shared.ready()));
    EXPECT_EQ(first, text);
    EXPECT_EQ(second, text);
    EXPECT_EQ(std::get<0>(chosen), text);
    EXPECT_EQ(shared.get(), text);
  });
}

TEST_F(SharedFuture, ACancelledWaiterSparesTheJobAndTheOthers) {
  const shared_future<int> shared = loop.spawn(give_after(10s, 7)).share();
  future<int> patient = loop.spawn(shared_future(shared));
  EXPECT_EQ(loop.block_on(outcome_of(with_timeout(shared, 1s))), "timed out");
  EXPECT_EQ(loop.block_on(select(shared.ready(), sleep_for(1s))).index(), 1U);
  EXPECT_EQ(elapsed(), 2s);
  EXPECT_THAT(dump_tasks(loop), HasSubstr("waits for job"));
  EXPECT_EQ(loop.block_on(patient), 7);
}

TEST(SharedFutureOnEveryExecutor, ATimeoutOnABlockingJobReturnsWhileTheJobRuns) {
  thread_pool pool({.core_threads = 1});
  on_every_real_executor([&]() -> task<> {
    gate may_end;
    const shared_future<> job = pool.submit([&may_end] { may_end.wait(); }).share();
    const std::string waited = co_await outcome_of(with_timeout(job, 1ms));
    EXPECT_EQ(waited, "timed out");
    EXPECT_FALSE(job.is_ready());
    may_end.open();
    co_await job;
  });
}

TEST_F(SharedFuture, ATemporaryOneGivesAResultThatOutlivesIt) {
  future<std::string> job = loop.submit([] { return std::string(40, 'x'); });
  EXPECT_EQ(loop.block_on(with_timeout(job.share(), 1s)), std::string(40, 'x'));
  EXPECT_FALSE(job.valid());
}

TEST_F(SharedFuture, HoldsMoveOnlyValuesAndReferences) {
  const auto pointer = loop.submit([] { return std::make_unique<int>(7); }).share();
  loop.block_on(pointer.ready());
  EXPECT_EQ(*pointer.get(), 7);
  EXPECT_EQ(&pointer.get(), &shared_future(pointer).get());

  int target = 0;
  const shared_future<int&> reference = loop.submit([&]() -> int& { return target; }).share();
  EXPECT_EQ(&loop.block_on(reference), &target);
  EXPECT_EQ(&reference.get(), &target);
}

TEST_F(SharedFuture, ThrowsItsErrorToEveryReaderAndReportsNothing) {
  const shared_future<> shared = loop.spawn(fail_after(1s, "failed")).share();
  EXPECT_THAT(loop.block_on(when_all(outcome_of(shared), outcome_of(shared))),
              ::testing::FieldsAre("failed", "failed"));
  EXPECT_THROW(shared.get(), std::runtime_error);
  EXPECT_TRUE(shared.valid());
}

TEST_F(SharedFuture, ReportsAnErrorThatNobodyTookOnce) {
  {
    const shared_future<> early = loop.spawn(fail_after(2s, "dropped before")).share();
    const shared_future<> late = loop.spawn(fail_after(1s, "dropped after")).share();
    const std::vector<shared_future<>> copies{early, early, late, late};
    loop.block_on(late.ready());
    EXPECT_THAT(take_reported(), IsEmpty());
  }
  loop.advance(1s);
  EXPECT_THAT(take_reported(), ElementsAre("dropped after", "dropped before"));
}

TEST_F(SharedFuture, ABrokenPromiseReachesEveryReader) {
  const shared_future<int> shared = promise<int>().get_future().share();
  EXPECT_THROW(shared.get(), std::future_error);
  EXPECT_THROW(loop.block_on(shared), std::future_error);
}

TEST_F(SharedFuture, BlockingEndsForATimeoutOrAStop) {
  promise<int> source;
  const shared_future<int> shared = source.get_future().share();
  EXPECT_FALSE(shared.wait_for(0s));
  EXPECT_THROW(shared.get_for(1us), timeout_error);
  EXPECT_THROW(shared.get_interruptibly(stopped_token()), cancelled_error);
  EXPECT_THROW(shared.wait_interruptibly(stopped_token()), cancelled_error);
  source.set_value(7);
  shared.wait();
  EXPECT_EQ(shared.get_interruptibly(stopped_token()), 7);
}

TEST_F(SharedFuture, RefusesWaitsThatAFutureRefuses) {
  shared_future<> own;
  own = loop.submit([&own]() -> task<> { co_await own; }).share();
  EXPECT_THROW(own.get(), std::logic_error);  // Nothing would run the loop.
  EXPECT_THAT(loop.block_on(outcome_of(own)), HasSubstr("part of that very job"));

  promise<> source;
  const shared_future<> pending = source.get_future().share();
  work_stealing_pool pool({.threads = 1});
  EXPECT_THAT(sync_wait(outcome_of(pool.submit([&] { pending.get(); }))),
              HasSubstr("shared_future::get would block a worker"));

  thread_pool single({.core_threads = 1});
  const auto wait_for_own_pool = [&] { sync_wait(single.submit([] {}).share()); };
  EXPECT_THAT(sync_wait(outcome_of(single.submit(wait_for_own_pool))), HasSubstr("only thread"));
}

TEST_F(SharedFuture, NeedsAFutureThatIsValidAndNotAwaited) {
  EXPECT_THROW(static_cast<void>(future<int>().share()), std::logic_error);
  EXPECT_THROW(shared_future<int>().get(), std::logic_error);
  EXPECT_THROW(loop.block_on(shared_future<int>().ready()), std::logic_error);

  future<int> job = loop.spawn(give_after(1s, 7));
  const future<> waiter = loop.spawn(job.ready());
  loop.run_until_idle();
  EXPECT_THROW(static_cast<void>(job.share()), std::logic_error);
  loop.advance(1s);
  EXPECT_EQ(job.get(), 7);
  EXPECT_THROW(static_cast<void>(job.share()), std::logic_error);
}

struct link {
  shared_future<link> next;
};

TEST(SharedFutureChain, IsFreedOnASmallStack) {
  shared_future<link> chain;
  for (int i = 0; i < 20'000; ++i) {
    promise<link> source;
    source.set_value(link{std::move(chain)});
    chain = source.get_future().share();
  }
  thread_pool pool({.core_threads = 1, .thread_factory = thread_options{.stack_size = 256 << 10}});
  pool.submit([&] { chain = {}; }).get();
  EXPECT_FALSE(chain.valid());
}

using CancelledJob = virtual_time;

TEST_F(CancelledJob, IsToldFromACancelledWaiter) {
  future<> running = loop.spawn(wait_for_ever());
  const shared_future<> shared = loop.spawn(wait_for_ever()).share();
  loop.run_until_idle();
  EXPECT_THROW(loop.block_on(with_stop_token(running.ready(), stopped_token())), cancelled_error);
  EXPECT_THROW(loop.block_on(with_stop_token(shared, stopped_token())), cancelled_error);
  EXPECT_FALSE(running.is_cancelled());
  EXPECT_FALSE(shared.is_cancelled());

  running.cancel();
  shared.cancel();
  loop.block_on(when_all(running.ready(), shared.ready()));
  EXPECT_TRUE(running.is_cancelled());
  EXPECT_TRUE(shared.is_cancelled());
  EXPECT_THROW(static_cast<void>(loop.block_on(as_result(running))), cancelled_error);
  EXPECT_TRUE(running.is_cancelled());
}

TEST_F(CancelledJob, IsOneThatNeverRanButNotOneWithAnOutcomeOfItsOwn) {
  future<> queued = loop.spawn(wait_for_ever());
  EXPECT_TRUE(queued.cancel());
  EXPECT_TRUE(queued.is_cancelled());

  future<> stubborn = loop.spawn(shield(sleep_for(1s)));
  future<> failed = loop.spawn(fail_after(1s, "failed"));
  loop.run_until_idle();
  stubborn.cancel();
  loop.advance(1s);
  EXPECT_FALSE(stubborn.is_cancelled());
  EXPECT_FALSE(failed.is_cancelled());
  EXPECT_THROW(failed.get(), std::runtime_error);
}

}  // namespace
}  // namespace weft::testing::shared_future_tests
