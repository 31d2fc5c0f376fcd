// Options, the order of admission, the queues and the presets.

#include <stdexcept>
#include <utility>

#include "fixtures.hpp"

namespace weft::testing::pools::admission_tests {
namespace {

std::string refusal_of(const thread_pool_options& options) {
  return message_of<std::invalid_argument>([&] { const thread_pool pool(options); });
}

TEST(PoolOptions, BadValueIsRefusedByName) {
  EXPECT_THAT(refusal_of({.core_threads = -1}), HasSubstr("core_threads"));
  EXPECT_THAT(refusal_of({.core_threads = 0, .max_threads = 0}), HasSubstr("max_threads"));
  EXPECT_THAT(refusal_of({.core_threads = 3, .max_threads = 2}), HasSubstr("max_threads (2)"));
  EXPECT_THAT(refusal_of({.keep_alive = -1ms}), HasSubstr("keep_alive"));
  EXPECT_THAT(refusal_of({.on_reject = rejection_handler()}), HasSubstr("on_reject"));
  EXPECT_THAT(refusal_of({.thread_factory = thread_factory::function()}),
              HasSubstr("thread_factory"));
  EXPECT_THAT(refusal_of({.thread_factory = thread_options{.stack_size = 1}}),
              HasSubstr("stack_size"));
  EXPECT_THAT(refusal_of({.thread_factory = thread_options{.cpus = {-1}}}), HasSubstr("cpus"));
}

TEST(PoolOptions, QueueCapacityMustBeAboveZero) {
  for (const auto make : {queue::array, queue::linked, queue::priority}) {
    EXPECT_THAT(message_of<std::invalid_argument>([&] { make(0); }), HasSubstr("queue capacity"));
  }
}

TEST(PoolOptions, DefaultQueueIsBoundedAndAborts) {
  thread_pool pool({.core_threads = 1});
  const busy_threads busy(pool);
  for (int i = 0; i < 1024; ++i) pool.execute(nothing);
  EXPECT_THROW(pool.execute(nothing), rejected_error);
}

TEST(Admission, GoesCoreThreadThenQueueThenMaximumThenRejection) {
  thread_pool pool({.core_threads = 2, .max_threads = 3, .queue = queue::array(1)});
  EXPECT_EQ(pool.stats().pool_size, 0);
  const busy_threads core(pool, 2);
  pool.execute(nothing);
  EXPECT_EQ(pool.stats().pool_size, 2);
  const busy_threads surplus(pool);
  EXPECT_THROW(pool.execute(nothing), rejected_error);

  const executor_stats stats = pool.stats();
  EXPECT_EQ(stats.pool_size, 3);
  EXPECT_EQ(stats.active_count, 3);
  EXPECT_EQ(stats.queued_count, 1);
  EXPECT_EQ(stats.task_count, 4);
  EXPECT_EQ(stats.rejected_count, 1);
}

TEST(Admission, CoreThreadStartsEvenWhileAnotherIsIdle) {
  thread_pool pool({.core_threads = 2, .max_threads = 4});
  for (const int expected : {1, 2, 2}) {
    pool.submit(nothing).get();
    EXPECT_EQ(pool.stats().pool_size, expected);
  }
}

TEST(Admission, PrestartStartsOnlyMissingCoreThreads) {
  thread_pool pool({.core_threads = 3, .max_threads = 5});
  EXPECT_THROW(pool.prestart(-1), std::invalid_argument);
  EXPECT_EQ(pool.prestart(1), 1);
  EXPECT_EQ(pool.prestart(), 2);
  EXPECT_EQ(pool.prestart(), 0);
  EXPECT_EQ(pool.stats().pool_size, 3);
  finish(pool);
  EXPECT_EQ(pool.prestart(), 0);
}

TEST(Growth, UnreachableMaximumIsWarnedAbout) {
  const captured_log log;
  const thread_pool pool({.core_threads = 1, .max_threads = 4, .queue = queue::linked()});
  EXPECT_THAT(log.lines(), ElementsAre(HasSubstr("max_threads is unreachable")));
}

TEST(Growth, ThreadsFirstLetsFourJobsMeetAndQueuesTheFifth) {
  const captured_log log;
  gate barrier(5);
  thread_pool pool({.core_threads = 1,
                    .max_threads = 4,
                    .queue = queue::linked(),
                    .growth = growth::threads_first});
  for (int i = 0; i < 4; ++i) {
    pool.execute([&] {
      barrier.open();
      barrier.wait();
    });
  }
  pool.execute(nothing);
  EXPECT_EQ(pool.stats().queued_count, 1);
  barrier.open();
  finish(pool);
  EXPECT_EQ(pool.stats().completed_task_count, 5);
  EXPECT_THAT(log.lines(), IsEmpty());
}

TEST(Growth, ThreadsFirstPrefersAnIdleThread) {
  thread_pool pool({.core_threads = 1, .max_threads = 4, .growth = growth::threads_first});
  for (int i = 0; i < 10; ++i) pool.submit(nothing).get();
  EXPECT_EQ(pool.stats().largest_pool_size, 1);
}

/// Queues jobs a, b, c... with these priorities, and gives the order in which they ran.
std::string order_of(queue_spec queue, const std::vector<int>& priorities) {
  std::string order;
  thread_pool pool(one_thread(queue));
  busy_threads busy(pool);
  char letter = 'a';
  for (const int priority : priorities) {
    pool.execute([&order, own = letter++] { order += own; }, {.priority = priority});
  }
  busy.release();
  finish(pool);
  return order;
}

TEST(Queues, ArrayAndLinkedAreFirstInFirstOutWhateverThePriority) {
  EXPECT_EQ(order_of(queue::array(3), {0, 5, -1}), "abc");
  EXPECT_EQ(order_of(queue::linked(), {0, 5, -1}), "abc");
}

TEST(Queues, PriorityRunsTheLargestFirstAndEqualsInOrder) {
  EXPECT_EQ(order_of(queue::priority(), {-1, 0, 2, -3, 0, 2, -1, 7}), "hcfbeagd");
}

TEST(Queues, BoundedOnesHoldExactlyTheirCapacity) {
  for (const auto make : {queue::array, queue::linked, queue::priority}) {
    EXPECT_EQ(order_of(make(2), {0, 0}), "ab");
    EXPECT_THROW(order_of(make(2), {0, 0, 9}), rejected_error);
  }
}

TEST(Queues, SynchronousHandsOverOrRejects) {
  thread_pool pool(one_thread(queue::synchronous()));
  {
    const busy_threads busy(pool);
    EXPECT_THROW(pool.execute(nothing), rejected_error);
  }
  // Whoever has a result finds the thread free again.
  for (int i = 0; i < 200; ++i) ASSERT_EQ(pool.submit(answer).get(), 42);
}

TEST(Presets, SingleThreadAndFixedQueueWithoutBound) {
  const auto check = [](thread_pool pool, int threads) {
    const busy_threads busy(pool, threads);
    for (int i = 0; i < 2000; ++i) pool.execute(nothing);
    EXPECT_EQ(pool.stats().pool_size, threads);
    EXPECT_EQ(pool.stats().queued_count, 2000);
  };
  check(executors::single_thread(), 1);
  check(executors::fixed(3), 3);
  EXPECT_THROW(static_cast<void>(executors::fixed(0)), std::invalid_argument);
}

TEST(Presets, CachedGrowsForEveryJobAndReusesIdleThreads) {
  thread_pool pool = executors::cached();
  busy_threads(pool, 12).release();
  const busy_threads again(pool, 12);
  EXPECT_EQ(pool.stats().largest_pool_size, 12);
}

TEST(Presets, ScheduledRunsDelayedJobsEvenWithNoCoreThread) {
  for (const int threads : {0, 2}) {
    thread_pool pool = executors::scheduled(threads);
    EXPECT_EQ(pool.schedule_after(1ms, answer).get(), 42);
  }
}

TEST(Presets, WorkStealingHasAWorkerForEachCpu) {
  work_stealing_pool pool = executors::work_stealing();
  EXPECT_EQ(pool.stats().pool_size, available_cpus());
}

}  // namespace
}  // namespace weft::testing::pools::admission_tests
