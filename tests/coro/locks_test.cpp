#include <atomic>
#include <limits>
#include <memory>
#include <stdexcept>
#include <vector>

#include "fixtures.hpp"

namespace weft::testing::lock_tests {
namespace {

using Mutex = virtual_time;
using Semaphore = virtual_time;
using Event = virtual_time;
using Latch = virtual_time;
using Channel = virtual_time;

template <class Wait>
task<> note_after(Wait wait, std::vector<int>& order, int number) {
  static_cast<void>(co_await wait);
  order.push_back(number);
}

/// Lines up five waits, cancels the third, calls `release`, and gives the order they ended in.
template <class Wait>
std::vector<int> order_of_waking(test_executor& loop, Wait wait,
                                 const std::function<void()>& release) {
  std::vector<int> order;
  std::vector<future<>> waiters(5);
  for (int i = 0; i < 5; ++i) waiters[i] = loop.spawn(note_after(wait, order, i));
  loop.run_until_idle();
  waiters[2].cancel();
  release();
  EXPECT_THAT(order, IsEmpty()) << "a waiter ran early, or inside the signaller";
  loop.run_until_idle();
  EXPECT_THROW(waiters[2].get(), cancelled_error);
  return order;
}

/// A task on a pool waits on an `Object` and destroys it at once, while this thread signals it.
template <class Object, class Make, class Wait, class Signal>
void destroy_on_waking(Make make, Wait wait, Signal signal) {
  work_stealing_pool pool({.threads = 1});
  const auto waiter = [&](std::unique_ptr<Object> object) -> task<> {
    static_cast<void>(co_await std::invoke(wait, *object));
  };
  for (int round = 0; round < 300; ++round) {
    std::unique_ptr<Object> object = make();
    Object& signalled = *object;
    auto outcome = pool.spawn(outcome_of(waiter(std::move(object))));
    if (round % 2 == 0) thread_of(pool);  // The waiter is asleep by now; otherwise it is a race.
    signal(signalled);
    ASSERT_EQ(outcome.get(), "done");
  }
}

TEST_F(Mutex, ServesWaitersInOrderAndSkipsACancelledOne) {
  mutex lock;
  mutex::guard held = lock.try_lock();
  const auto release = [&] {
    held.unlock();
    EXPECT_FALSE(lock.try_lock()) << "a newcomer jumped the queue";
  };
  EXPECT_THAT(order_of_waking(loop, lock.lock(), release), ElementsAre(0, 1, 3, 4));
  EXPECT_TRUE(lock.try_lock());
}

TEST_F(Mutex, ExcludesTasksOfTwoPoolsAcrossASuspension) {
  work_stealing_pool first({.threads = 2});
  thread_pool second({.core_threads = 2});
  mutex lock;
  int total = 0;
  const auto add = [&]() -> task<> {
    for (int i = 0; i < 250; ++i) {
      const mutex::guard held = co_await lock.lock();
      const int before = total;
      co_await yield();
      total = before + 1;
    }
  };
  sync_wait(when_all(first.run(add), first.run(add), second.run(add), second.run(add)));
  EXPECT_EQ(total, 1000);
}

TEST_F(Mutex, GuardMovesAndUnlocksWhatItIsAssignedOver) {
  mutex first;
  mutex second;
  mutex::guard held = first.try_lock();
  held = second.try_lock();
  EXPECT_TRUE(first.try_lock());
  EXPECT_FALSE(second.try_lock());
}

TEST_F(Mutex, MayBeDestroyedByTheWaiterThatItWakes) {
  mutex::guard held;
  const auto make_locked = [&] {
    auto lock = std::make_unique<mutex>();
    held = lock->try_lock();
    return lock;
  };
  destroy_on_waking<mutex>(make_locked, &mutex::lock, [&](mutex&) { held.unlock(); });
}

TEST_F(Semaphore, ServesWaitersInOrderAndSkipsACancelledOne) {
  semaphore permits(0);
  EXPECT_THAT(order_of_waking(loop, permits.acquire(), [&] { permits.add_permits(2); }),
              ElementsAre(0, 1, 3, 4));
  EXPECT_EQ(permits.available(), 2);
}

TEST_F(Semaphore, GivesAPermitThatWasHandedOverBeforeTheCancellation) {
  semaphore permits(0);
  future<semaphore::guard> waiter = loop.spawn(permits.acquire());
  loop.run_until_idle();
  permits.add_permits(1);
  waiter.cancel();
  EXPECT_TRUE(loop.block_on(waiter));
}

TEST_F(Semaphore, LosesNoPermitWhenCancellationsRaceReleases) {
  work_stealing_pool pool({.threads = 3});
  semaphore permits(2);
  std::atomic<int> holders = 0;
  const auto hold = [&]() -> task<> {
    const semaphore::guard permit = co_await permits.acquire();
    EXPECT_LE(++holders, 2);
    co_await shield(yield());
    --holders;
  };
  const auto contend = [&](int) -> task<> {
    for (int i = 0; i < 200; ++i) co_await when_any(hold(), yield());
  };
  pool.spawn(parallel_for(0, 6, contend)).get();
  EXPECT_EQ(permits.available(), 2);
}

TEST_F(Semaphore, RefusesNegativeCounts) {
  EXPECT_THROW(semaphore(-1), std::invalid_argument);
  EXPECT_THROW(semaphore(1).add_permits(-1), std::invalid_argument);
}

TEST_F(Semaphore, RefusesMorePermitsThanItCanCount) {
  semaphore permits(std::numeric_limits<std::int64_t>::max());
  const semaphore::guard out = permits.try_acquire();
  EXPECT_THROW(permits.add_permits(1), std::invalid_argument);
}

TEST_F(Semaphore, MayBeDestroyedByTheWaiterThatItWakes) {
  destroy_on_waking<semaphore>([] { return std::make_unique<semaphore>(0); }, &semaphore::acquire,
                               [](semaphore& permits) { permits.add_permits(1); });
}

TEST_F(Event, WakesWaitersInOrderEvenIfItIsResetAtOnce) {
  event flag;
  const auto pulse = [&] {
    flag.set();
    flag.reset();
  };
  EXPECT_THAT(order_of_waking(loop, flag.wait(), pulse), ElementsAre(0, 1, 3, 4));
}

TEST_F(Event, StaysSetUntilOneReset) {
  event flag;
  flag.set();
  flag.set();
  loop.block_on(flag.wait());
  EXPECT_TRUE(flag.is_set());
  flag.reset();
  EXPECT_THROW(loop.block_on(with_timeout(flag.wait(), 1s)), timeout_error);
}

TEST_F(Event, DestroyedUnderAWaiterTellsItSo) {
  auto flag = std::make_unique<event>();
  auto waiter = loop.spawn(outcome_of(flag->wait()));
  loop.run_until_idle();
  flag = nullptr;
  EXPECT_THAT(loop.block_on(waiter), HasSubstr("destroyed during a wait"));
}

TEST_F(Event, MayBeDestroyedByTheWaiterThatItWakes) {
  destroy_on_waking<event>([] { return std::make_unique<event>(); }, &event::wait,
                           [](event& flag) { flag.set(); });
}

TEST_F(Latch, WakesWaitersInOrderAtZeroAndNotBefore) {
  latch left(3);
  const auto count_down = [&] {
    left.count_down(2);
    loop.run_until_idle();
    EXPECT_FALSE(left.try_wait());
    left.count_down();
  };
  EXPECT_THAT(order_of_waking(loop, left.wait(), count_down), ElementsAre(0, 1, 3, 4));
}

TEST_F(Latch, RefusesToGoBelowZero) {
  EXPECT_THROW(latch(-1), std::invalid_argument);
  latch left(1);
  EXPECT_THROW(left.count_down(2), std::invalid_argument);
  EXPECT_THROW(left.count_down(-1), std::invalid_argument);
  left.count_down();
  EXPECT_TRUE(left.try_wait());
}

TEST_F(Latch, MayBeDestroyedByTheWaiterThatItWakes) {
  destroy_on_waking<latch>([] { return std::make_unique<latch>(1); }, &latch::wait,
                           [](latch& left) { left.count_down(); });
}

TEST_F(Channel, MayBeDestroyedByTheWaiterThatItWakes) {
  const auto make = [] { return std::make_unique<channel<int>>(1); };
  destroy_on_waking<channel<int>>(make, &channel<int>::receive,
                                  [](channel<int>& pipe) { EXPECT_TRUE(pipe.try_send(1)); });
  destroy_on_waking<channel<int>>(make, &channel<int>::receive,
                                  [](channel<int>& pipe) { pipe.close(); });
}

}  // namespace
}  // namespace weft::testing::lock_tests
