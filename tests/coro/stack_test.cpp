// The native stack stays bounded. Most of these fail by overflowing the stack.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "fixtures.hpp"
#include "support/thread_sanitizer.hpp"

namespace weft::testing::stack_tests {
namespace {

constexpr int million = thinned(1'000'000);
constexpr int crowd = thinned(100'000);

task<int> one() { co_return 1; }

task<int> nest(int depth) {
  if (depth == 0) co_return 0;
  const int below = co_await nest(depth - 1);
  co_return below + 1;
}

task<int> nest_forks(int depth) {
  if (depth == 0) co_return 0;
  auto [below, here] = co_await when_all(nest_forks(depth - 1), one());
  co_return below + here;
}

task<> wait_below_forks(int depth, event& reached, tracker held) {
  if (depth == 0) {
    reached.set();
    co_await wait_for_ever();
  } else {
    co_await when_all(one(), wait_below_forks(depth - 1, reached, held));
  }
}

task<> await_a_chain(executor& pool, int length, event& reached) {
  if (length == 0) {
    reached.set();
    co_await wait_for_ever();
  } else {
    co_await pool.spawn(await_a_chain(pool, length - 1, reached));
  }
}

TEST(Stack, StaysBoundedOverAMillionAwaitsInALoop) {
  const auto loop = []() -> task<int> {
    int total = 0;
    for (int i = 0; i < million; ++i) {
      const int next = co_await one();
      total += next;
    }
    co_return total;
  };
  EXPECT_EQ(sync_wait(loop()), million);
}

TEST(Stack, StaysBoundedOverAMillionWaitsThatEndAtOnce) {
  const auto loop = []() -> task<> {
    mutex lock;
    for (int i = 0; i < million; ++i) static_cast<void>(co_await lock.lock());
  };
  EXPECT_EQ(sync_wait(outcome_of(loop())), "done");
}

TEST(Stack, StaysBoundedOverAMillionNestedAwaits) { EXPECT_EQ(sync_wait(nest(million)), million); }

TEST(Stack, StaysBoundedOverAMillionNestedForks) {
  EXPECT_EQ(work_stealing_pool({.threads = 2}).spawn(nest_forks(million)).get(), million);
}

TEST(Stack, StaysBoundedOverNestedForksWithoutADeque) {
  EXPECT_EQ(sync_wait(nest_forks(crowd)), crowd);
}

TEST(Stack, StaysBoundedWhenDeepForksAreCancelled) {
  const tracker held = make_tracker();
  event reached;
  work_stealing_pool pool({.threads = 2});
  future<> root = pool.spawn(wait_below_forks(crowd, reached, held));
  sync_wait(reached.wait());
  root.cancel();
  EXPECT_THROW(root.get(), cancelled_error);
  EXPECT_EQ(held.use_count(), 1);
}

TEST(Stack, StaysBoundedWhenALongChainOfFuturesIsCancelled) {
  event reached;
  work_stealing_pool pool({.threads = 1});
  future<> head = pool.spawn(await_a_chain(pool, crowd, reached));
  sync_wait(reached.wait());
  head.cancel();
  EXPECT_THROW(head.get(), cancelled_error);
  EXPECT_EQ(pool.stats().completed_task_count, crowd + 1);
}

/// A crowd of tasks on one pool waits, and `release` runs on another.
template <class Wait>
void expect_a_crowd_resumes_at_home(Wait wait, const std::function<void()>& release) {
  work_stealing_pool home({.threads = 1});
  work_stealing_pool other({.threads = 1});
  const std::thread::id home_thread = thread_of(home);
  latch arrived(crowd);
  int at_home = 0;
  std::uintptr_t lowest = std::numeric_limits<std::uintptr_t>::max();
  std::uintptr_t highest = 0;
  const auto waiter = [&]() -> task<> {
    arrived.count_down();
    static_cast<void>(co_await wait);
    at_home += static_cast<int>(std::this_thread::get_id() == home_thread);
    lowest = std::min(lowest, detail::stack_position());
    highest = std::max(highest, detail::stack_position());
  };
  std::vector<task<>> waiters(crowd);
  for (task<>& each : waiters) each = waiter();
  future<> all = home.spawn(when_all(waiters));
  sync_wait(arrived.wait());
  other.execute(release);
  all.get();
  EXPECT_EQ(at_home, crowd);
  EXPECT_LT(highest - lowest, 64U * 1024);
}

TEST(Stack, StaysBoundedWhenAnotherPoolUnlocksAMutexForACrowd) {
  mutex lock;
  mutex::guard held = lock.try_lock();
  expect_a_crowd_resumes_at_home(lock.lock(), [&] { held.unlock(); });
}

TEST(Stack, StaysBoundedWhenAnotherPoolSetsAnEventForACrowd) {
  event flag;
  expect_a_crowd_resumes_at_home(flag.wait(), [&] { flag.set(); });
}

}  // namespace
}  // namespace weft::testing::stack_tests
