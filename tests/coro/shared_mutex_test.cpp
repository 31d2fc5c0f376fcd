#include <cstddef>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include <weft/coro/shared_mutex.hpp>

#include "fixtures.hpp"
#include "sync_fixtures.hpp"

namespace weft::testing::shared_mutex_tests {
namespace {

using SharedMutex = virtual_time;

/// Holds the lock, once it has it, until it is cancelled.
task<> hold(shared_mutex& lock, bool writes, std::shared_ptr<bool> holds) {
  const auto guard = co_await select(only_if(writes, lock.lock()),  //
                                     only_if(!writes, lock.lock_shared()));
  *holds = true;
  co_await wait_for_ever();
}

TEST_F(SharedMutex, IsHeldByManyReadersOrByOneWriter) {
  shared_mutex lock;
  shared_mutex::shared_guard first = lock.try_lock_shared();
  shared_mutex::shared_guard second = loop.block_on(lock.lock_shared());
  EXPECT_TRUE(first && second);
  first.unlock();
  EXPECT_FALSE(first);
  EXPECT_FALSE(lock.try_lock());
  second = {};

  shared_mutex::guard writer = lock.try_lock();
  const shared_mutex::guard moved = std::move(writer);
  EXPECT_TRUE(moved);
  writer.unlock();  // NOLINT(bugprone-use-after-move)
  EXPECT_FALSE(lock.try_lock());
  EXPECT_FALSE(lock.try_lock_shared());
}

TEST_F(SharedMutex, StarvesNeitherAWriterNorTheReadersBehindIt) {
  shared_mutex lock;
  auto reading = lock.try_lock_shared();
  auto writer = loop.spawn(lock.lock());
  auto readers = loop.spawn(when_all(lock.lock_shared(), lock.lock_shared()));
  loop.run_until_idle();
  auto next_writer = loop.spawn(lock.lock());
  loop.run_until_idle();
  EXPECT_FALSE(lock.try_lock_shared());

  reading.unlock();
  auto writing = loop.block_on(writer);
  loop.run_until_idle();
  EXPECT_FALSE(readers.is_ready());
  writing.unlock();
  auto [first, second] = loop.block_on(readers);
  first.unlock();
  loop.run_until_idle();
  EXPECT_FALSE(next_writer.is_ready());
  second.unlock();
  EXPECT_TRUE(loop.block_on(next_writer));
}

TEST_F(SharedMutex, LetsReadersGoWhenTheWriterBeforeThemTimesOut) {
  shared_mutex lock;
  const auto reading = lock.try_lock_shared();
  auto writer = loop.spawn(outcome_of(with_timeout(lock.lock(), 1s)));
  loop.run_until_idle();
  EXPECT_TRUE(loop.block_on(lock.lock_shared()));
  EXPECT_EQ(elapsed(), 1s);
  EXPECT_EQ(loop.block_on(writer), "timed out");
}

TEST_F(SharedMutex, IsAReadyArmForAReaderAfterAWriterHasFailed) {
  shared_mutex lock;
  const auto reading = lock.try_lock_shared();
  EXPECT_FALSE(is_ready_arm(loop, lock.lock()));
  EXPECT_TRUE(is_ready_arm(loop, lock.lock_shared()));
}

TEST_F(SharedMutex, GivesOneShareToASelectThatAsksTwice) {
  shared_mutex lock;
  auto writing = lock.try_lock();
  auto twice = loop.spawn(select(lock.lock_shared(), lock.lock_shared()));
  auto behind = loop.spawn(lock.lock_shared());
  loop.run_until_idle();
  writing.unlock();
  EXPECT_TRUE(loop.block_on(behind));
  loop.block_on(twice);
  EXPECT_TRUE(lock.try_lock());
}

/// Each select that wins aborts the writer that holds up the next one.
TEST_F(SharedMutex, KeepsTheStackFlatAlongAChainOfWritersThatLose) {
  constexpr std::size_t length = 30'000;
  std::vector<shared_mutex> locks(length + 1);
  std::vector<shared_mutex::shared_guard> reading;
  reading.reserve(locks.size());
  for (shared_mutex& each : locks) reading.push_back(each.try_lock_shared());

  future<> head = loop.spawn(awaiting(locks[0].lock()));
  future<> last;
  for (std::size_t i = 0; i < length; ++i) {
    last = loop.spawn(awaiting(select(locks[i].lock_shared(), locks[i + 1].lock())));
  }
  loop.run_until_idle();
  EXPECT_FALSE(last.is_ready());
  head.cancel();
  loop.run_until_idle();
  EXPECT_TRUE(last.is_ready());
}

TEST_F(SharedMutex, KeepsWritersFromEveryoneElseOnEveryExecutor) {
  on_every_executor([]() -> task<> {
    shared_mutex lock;
    int value = 0;
    const auto use = [&](int turn) -> task<> {
      if (turn % 4 == 0) {
        const shared_mutex::guard writing = co_await lock.lock();
        ++value;
        co_await yield();
        ++value;
      } else {
        const shared_mutex::shared_guard reading = co_await lock.lock_shared();
        const int before = value;
        co_await yield();
        EXPECT_TRUE(value == before && value % 2 == 0);
      }
    };
    co_await for_each(std::views::iota(0, 400), 16, use);
    EXPECT_EQ(value, 200);
  });
}

TEST_F(SharedMutex, ShowsInTheTaskDumpWhatEachWaiterWants) {
  shared_mutex lock;
  auto writing = lock.try_lock();
  auto both = loop.spawn(when_all(awaiting(lock.lock()), awaiting(lock.lock_shared())));
  loop.run_until_idle();
  EXPECT_THAT(dump_tasks(loop), HasSubstr("waits for shared_mutex (exclusive) at "));
  EXPECT_THAT(dump_tasks(loop), HasSubstr("waits for shared_mutex (shared) at "));
  writing.unlock();
  loop.block_on(both);
}

/// In the order of arrival, the holders are the first alone, or else all the readers at the front.
TEST_F(SharedMutex, IsAlwaysHeldByTheFrontOfTheLine) {
  struct customer {
    bool writes;
    std::shared_ptr<bool> holds;
    future<> job;
  };
  shared_mutex lock;
  std::mt19937 random(1);
  std::vector<customer> line;
  for (int step = 0; step < 1000; ++step) {
    if (const std::size_t place = random() % 12; place < line.size()) {
      line[place].job.cancel();
      line.erase(line.begin() + static_cast<std::ptrdiff_t>(place));
    } else {
      const bool writes = random() % 3 == 0;
      const auto holds = std::make_shared<bool>(false);
      line.push_back({writes, holds, loop.spawn(hold(lock, writes, holds))});
    }
    loop.run_until_idle();

    bool only_readers = true;
    for (const customer& each : line) {
      only_readers = only_readers && !each.writes;
      EXPECT_EQ(*each.holds, only_readers || &each == line.data()) << "step " << step;
    }
  }
  for (customer& each : line) each.job.cancel();
  loop.run_until_idle();
  EXPECT_TRUE(lock.try_lock());
}

}  // namespace
}  // namespace weft::testing::shared_mutex_tests
