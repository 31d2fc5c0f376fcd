#include <optional>
#include <stdexcept>
#include <vector>

#include "fixtures.hpp"
#include "support/gate.hpp"

namespace weft::testing::cancellation_tests {
namespace {

using Cancellation = virtual_time;
using Shield = virtual_time;
using StopToken = virtual_time;
using Timeout = virtual_time;

/// One of each kind of wait, none of which can end by itself.
class EveryWait : public ::testing::Test {
 protected:
  EveryWait() {
    full_pool_.execute([this] {
      blocking_.open();
      unblock_.wait();
    });
    blocking_.wait();
    full_pool_.execute([] {});
  }
  ~EveryWait() override { unblock_.open(); }

  /// Wraps each wait in `stop`, on every executor. The wait must be gone when `expected` is seen.
  void expect_outcome(const std::function<task<>(task<>)>& stop, const char* expected) {
    const auto body = [&]() -> task<> {
      for (int kind = 0; kind < kinds; ++kind) {
        const tracker held = make_tracker();
        const std::string outcome = co_await outcome_of(stop(wait(kind, held)));
        EXPECT_EQ(outcome, expected) << "kind " << kind;
        EXPECT_EQ(held.use_count(), 1) << "kind " << kind;
      }
    };
    on_every_real_executor(body);

    // block_on would hold each timeout back for a real second while another pool is awaited.
    SCOPED_TRACE("on a test_executor");
    test_executor loop;
    future<> all = loop.spawn(body());
    for (; !all.is_ready(); std::this_thread::yield()) loop.advance(1ms);
    all.get();
  }

  work_stealing_pool other{{.threads = 1}};

 private:
  static constexpr int kinds = 12;

  task<> wait(int kind, tracker held) {
    mutex lock;
    const mutex::guard locked = lock.try_lock();
    semaphore permits(0);
    latch left(1);
    channel<int> pipe(0);
    promise<> unkept;
    switch (kind) {
      case 0:
        co_await sleep_for(1h);
        break;
      case 1:
        static_cast<void>(co_await lock.lock());
        break;
      case 2:
        static_cast<void>(co_await permits.acquire());
        break;
      case 3:
        co_await wait_for_ever();
        break;
      case 4:
        co_await left.wait();
        break;
      case 5:
        co_await pipe.send(1);
        break;
      case 6:
        co_await pipe.receive();
        break;
      case 7:
        co_await unkept.get_future();
        break;
      case 8:
        co_await other.spawn(wait_for_ever(held));
        break;
      case 9:
        co_await other.schedule();
        co_await fib(60);
        break;
      case 10:
        co_await full_pool_.run([](const tracker&) {}, held);
        break;
      default:
        co_await full_pool_.schedule();
    }
  }

  gate blocking_;
  gate unblock_;
  thread_pool full_pool_{
      {.core_threads = 1, .queue = queue::array(1), .on_reject = rejection::wait}};
};

TEST_F(EveryWait, LosesToATimeoutAndIsGoneBeforeThatIsThrown) {
  expect_outcome([](task<> wait) { return with_timeout(std::move(wait), 2ms); }, "timed out");
}

TEST_F(EveryWait, ThrowsInATaskThatWasCancelledBefore) {
  expect_outcome([](task<> wait) { return with_stop_token(std::move(wait), stopped_token()); },
                 "cancelled");
}

TEST_F(EveryWait, IsCancelledByASiblingThatFailsOnAnotherPool) {
  const auto beside_a_failure = [&](task<> wait) {
    return awaiting(when_all(std::move(wait), other.run(fail_after, 100us, "sibling")));
  };
  expect_outcome(beside_a_failure, "sibling");
}

TEST_F(Cancellation, IsStickyEvenWhereAWaitCouldSucceedAtOnce) {
  channel<int> pipe(1);
  ASSERT_TRUE(pipe.try_send(1));
  const auto stubborn = [&]() -> task<> {
    const std::string first = co_await outcome_of(wait_for_ever());
    const std::string second = co_await outcome_of(pipe.receive());
    const std::string third = co_await outcome_of(yield());
    EXPECT_EQ(first + second + third, "cancelledcancelledcancelled");
  };
  loop.block_on(with_timeout(stubborn(), 1s));
  EXPECT_EQ(pipe.size(), 1);
}

TEST_F(Cancellation, OfAWaitOnAFutureJoinsTheJobAndGivesItsRealOutcome) {
  future<int> job = loop.spawn(shield(give_after(5s, 42)));
  EXPECT_EQ(loop.block_on(with_timeout(job, 1s)), 42);
  EXPECT_EQ(elapsed(), 5s);
}

TEST_F(Cancellation, ThatCameBeforeWhenAllStillCancelsAndJoinsItsFutures) {
  future<> alone = loop.spawn(wait_for_ever());
  std::vector<future<>> several;
  several.push_back(loop.spawn(wait_for_ever()));
  loop.run_until_idle();
  EXPECT_THROW(loop.block_on(with_stop_token(when_all(alone, yield()), stopped_token())),
               cancelled_error);
  EXPECT_TRUE(alone.is_ready());
  EXPECT_THROW(loop.block_on(with_stop_token(when_all(several), stopped_token())), cancelled_error);
  EXPECT_TRUE(several[0].is_ready());
}

TEST_F(Cancellation, ThatCameBeforeWhenAnyStillCancelsAndJoinsItsFutures) {
  future<> job = loop.spawn(wait_for_ever());
  loop.run_until_idle();
  EXPECT_THROW(loop.block_on(with_stop_token(when_any(job, yield()), stopped_token())),
               cancelled_error);
  EXPECT_TRUE(job.is_ready());
}

TEST_F(Cancellation, DoesNotReachASpawnedJobThatNobodyAwaits) {
  future<int> detached;
  const auto parent = [&]() -> task<> {
    detached = loop.spawn(give_after(5s, 1));
    co_await wait_for_ever();
  };
  EXPECT_THROW(loop.block_on(with_timeout(parent(), 1s)), timeout_error);
  EXPECT_EQ(loop.block_on(detached), 1);
}

TEST_F(Timeout, ThatIsOuterPassesThroughTheInnerAsACancellation) {
  auto inner = outcome_of(with_timeout(wait_for_ever(), 2s));
  EXPECT_EQ(loop.block_on(with_timeout(inner, 1s)), "cancelled");
}

TEST_F(Timeout, LeavesItsCallerUncancelled) {
  run([]() -> task<> {
    const std::string first = co_await outcome_of(with_timeout(wait_for_ever(), 1s));
    EXPECT_EQ(first, "timed out");
    const int second = co_await with_timeout(give_after(1s, 2), 2s);
    EXPECT_EQ(second, 2);
  });
}

TEST_F(Shield, LetsCleanUpFinishAndThenTheCancellationGoesOn) {
  int cleaned = 0;
  const auto body = [&]() -> task<> {
    cleaned = co_await shield(give_after(5s, 1));
    co_await sleep_for(1h);
  };
  EXPECT_THROW(loop.block_on(with_timeout(body(), 1s)), timeout_error);
  EXPECT_EQ(cleaned, 1);
  EXPECT_EQ(elapsed(), 5s);
}

TEST_F(Shield, AllowsForksAndTimeoutsInACancelledTask) {
  on_every_executor([]() -> task<> {
    const std::int64_t forked = co_await with_stop_token(shield(fib(10)), stopped_token());
    EXPECT_EQ(forked, 55);
    const std::string bounded = co_await outcome_of(
        with_stop_token(shield(with_timeout(wait_for_ever(), 1ms)), stopped_token()));
    EXPECT_EQ(bounded, "timed out");
  });
}

TEST_F(StopToken, CancelsAWaitWithoutResumingItInsideTheRequest) {
  const std::stop_source source;
  future<> waiter = loop.spawn(with_stop_token(wait_for_ever(), source.get_token()));
  loop.run_until_idle();
  source.request_stop();
  EXPECT_FALSE(waiter.is_ready());
  EXPECT_THROW(loop.block_on(waiter), cancelled_error);
}

TEST_F(StopToken, MayBeStoppedJustAsTheWaitEnds) {
  work_stealing_pool pool({.threads = 2});
  for (int round = 0; round < 500; ++round) {
    const std::stop_source source;
    auto outcome = pool.spawn(outcome_of(with_stop_token(fib(round % 8), source.get_token())));
    if (round % 2 == 0) std::this_thread::yield();
    source.request_stop();
    ASSERT_THAT(outcome.get(), ::testing::AnyOf("done", "cancelled"));
  }
}

TEST_F(StopToken, OfATaskIsStoppedByWhatCancelsItButNotInsideAShield) {
  const auto keep_token = [](std::stop_token& kept) -> task<> {
    kept = co_await current_stop_token();
    EXPECT_FALSE(kept.stop_requested());
    co_await sleep_for(2s);
  };
  std::stop_token exposed;
  std::stop_token shielded;
  auto all = when_all(keep_token(exposed), shield(keep_token(shielded)), fail_after(1s, "sibling"));
  EXPECT_THROW(loop.block_on(std::move(all)), std::runtime_error);
  EXPECT_TRUE(exposed.stop_requested());
  EXPECT_FALSE(shielded.stop_requested());
  EXPECT_FALSE(current_stop_token().stop_possible());
}

TEST_F(StopToken, ReachesBlockingCodeOnAnotherPool) {
  thread_pool blocking({.core_threads = 1});
  gate started;
  gate never;
  const auto block = [&](const std::stop_token& token) {
    started.open();
    return never.wait(token);
  };
  work_stealing_pool pool({.threads = 1});
  future<bool> opened = pool.spawn(blocking.run(block));
  started.wait();
  opened.cancel();
  EXPECT_FALSE(opened.get());
}

}  // namespace
}  // namespace weft::testing::cancellation_tests
