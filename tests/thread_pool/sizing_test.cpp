// Keep-alive and reconfigure.

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <thread>

#include "fixtures.hpp"

namespace weft::testing::pools::sizing_tests {
namespace {

class KeepAlive : public ::testing::Test {
 protected:
  thread_pool make_pool(int core, int max, any_duration keep_alive) {
    return thread_pool({.core_threads = core,
                        .max_threads = max,
                        .keep_alive = keep_alive,
                        .queue = queue::synchronous(),
                        .thread_factory = thread_options{.on_stop = note(departures, "left")}});
  }

  /// Does `load` on a pool of four idle threads with a keep-alive of an hour. That must restart the
  /// keep-alive of only `threads_used`. With a short one, the pool must then shrink while `load`
  /// goes on.
  void expect_to_shrink_under(int threads_used, const std::function<void(thread_pool&)>& load) {
    thread_pool pool = make_pool(1, 4, 1h);
    busy_threads(pool, 4).release();
    const thread_watch::deadlines before = watch.wait_until_blocked();
    ASSERT_EQ(before.size(), 4U);
    for (int i = 0; i < 20; ++i) load(pool);
    const auto is_new = [&](time_point deadline) { return deadline > before.back(); };
    EXPECT_EQ(std::ranges::count_if(watch.wait_until_blocked(), is_new), threads_used);

    pool.reconfigure({.keep_alive = 20ms});
    while (pool.stats().pool_size > 1) load(pool);
    EXPECT_EQ(pool.stats().pool_size, 1);
  }

  thread_watch watch;
  captured_lines departures;
};

TEST_F(KeepAlive, SurplusThreadsLeaveNoEarlierAndTheCoreStays) {
  thread_pool pool = make_pool(1, 3, 30ms);
  busy_threads busy(pool, 3);
  const time_point start = now();
  busy.release();
  departures.wait_for(2);
  EXPECT_GE(now() - start, 30ms);
  EXPECT_THAT(watch.wait_until_blocked(), ElementsAre(time_point::max()));
  EXPECT_EQ(pool.stats().pool_size, 1);
  EXPECT_EQ(pool.stats().largest_pool_size, 3);
}

TEST_F(KeepAlive, NoParticularThreadIsACoreThread) {
  thread_pool pool = make_pool(1, 2, 1ms);
  busy_threads first(pool);
  busy_threads second(pool);
  first.release();
  departures.wait_for(1);
  second.release();
  EXPECT_THAT(pool.submit(thread_name).get(), ::testing::EndsWith("-2"));
}

TEST_F(KeepAlive, LoweredCoreWaitsItOutAndAShorterOneReachesIdleThreads) {
  thread_pool pool = make_pool(3, 3, 1h);
  pool.prestart();
  pool.reconfigure({.core_threads = 1});
  watch.wait_until_blocked();
  EXPECT_EQ(pool.stats().pool_size, 3);
  pool.reconfigure({.keep_alive = 1ms});
  departures.wait_for(2);
  EXPECT_EQ(pool.stats().pool_size, 1);
}

TEST_F(KeepAlive, CoreTimeoutShrinksToZeroAndTheNextJobStartsAThread) {
  thread_pool pool = make_pool(2, 2, 1ms);
  pool.prestart();
  pool.reconfigure({.allow_core_timeout = true});
  departures.wait_for(2);
  EXPECT_EQ(pool.stats().pool_size, 0);
  EXPECT_EQ(pool.submit(answer).get(), 42);
}

TEST_F(KeepAlive, CoreTimeoutWithZeroKeepAliveIsRefusedInEitherOrder) {
  EXPECT_THROW(thread_pool({.keep_alive = 0s, .allow_core_timeout = true}), std::invalid_argument);
  EXPECT_THROW(thread_pool({.keep_alive = 0s}).reconfigure({.allow_core_timeout = true}),
               std::invalid_argument);
  EXPECT_THROW(thread_pool({.allow_core_timeout = true}).reconfigure({.keep_alive = 0s}),
               std::invalid_argument);
}

TEST_F(KeepAlive, SurplusLeavesUnderALightSteadyLoad) {
  expect_to_shrink_under(1, [](thread_pool& pool) { pool.submit(nothing).get(); });
}

TEST_F(KeepAlive, SurplusLeavesThoughThePoolIsReconfiguredAllTheTime) {
  expect_to_shrink_under(0, [](thread_pool& pool) {
    pool.reconfigure({.max_threads = 4});
    std::this_thread::yield();
  });
}

TEST_F(KeepAlive, SuspendedTaskOutlivesTheLastThread) {
  thread_pool pool = make_pool(0, 1, 1ms);
  event go;
  future<> waiting = pool.spawn(wait_for_event(go));
  departures.wait_for(1);
  EXPECT_EQ(pool.stats().suspended_count, 1);
  go.set();
  waiting.get();
}

TEST(Reconfigure, UnderLoadLosesNoJobAndABadCallChangesNothing) {
  std::atomic<int> submitted = 0;
  std::atomic<int> ran = 0;
  thread_pool pool({.core_threads = 1, .queue = queue::array(4), .on_reject = rejection::wait});
  const auto produce = [&] {
    ++submitted;
    return pool.submit([&] { ++ran; });
  };
  {
    const std::jthread producer([&](const std::stop_token& token) {
      while (!token.stop_requested()) produce();
    });
    for (const auto& [core, max] : {std::pair(2, 4), std::pair(8, 16), std::pair(1, 1)}) {
      pool.reconfigure({.core_threads = core, .max_threads = max});
      for (int i = 0; i < 50; ++i) produce().get();
    }
    EXPECT_THROW(pool.reconfigure({.core_threads = 5,
                                   .max_threads = 3,
                                   .queue_capacity = 1,
                                   .on_reject = rejection::abort}),
                 std::invalid_argument);
    for (int i = 0; i < 50; ++i) produce();
  }
  EXPECT_EQ(pool.prestart(), 0);
  finish(pool);
  EXPECT_EQ(ran, submitted);
  EXPECT_GE(pool.stats().largest_pool_size, 8);
  EXPECT_LE(pool.stats().largest_pool_size, 16);
}

TEST(Reconfigure, OneBadFieldKeepsTheGoodOnesOut) {
  thread_pool pool(one_thread(queue::synchronous()));
  const busy_threads busy(pool);
  EXPECT_THAT(
      message_of<std::invalid_argument>([&] {
        pool.reconfigure({.max_threads = 2, .queue_capacity = 5, .on_reject = rejection::discard});
      }),
      HasSubstr("synchronous queue"));
  EXPECT_THROW(pool.execute(nothing), rejected_error);
}

TEST(Reconfigure, LoweredCapacityKeepsQueuedJobsAndAdmitsOnlyBelowIt) {
  std::vector<gate> entered(10);
  std::vector<gate> released(10);
  thread_pool pool(one_thread(queue::array(10)));
  busy_threads busy(pool);
  for (int i = 0; i < 10; ++i) {
    pool.execute([&, i] {
      entered[i].open();
      released[i].wait();
    });
  }
  pool.reconfigure({.queue_capacity = 3});
  busy.release();
  for (int i = 0; i < 10; ++i) {
    entered[i].wait();
    const int remaining = 9 - i;
    if (remaining >= 3) {
      EXPECT_THROW(pool.execute(nothing), rejected_error);
    } else {
      EXPECT_TRUE(pool.submit(nothing).cancel());
    }
    released[i].open();
  }
  finish(pool);
  EXPECT_EQ(pool.stats().completed_task_count, 11);
}

TEST(Reconfigure, MoreRoomOrMoreThreadsReleaseAWaitingProducer) {
  const thread_watch watch;
  for (const thread_pool_changes& more :
       {thread_pool_changes{.queue_capacity = 2}, thread_pool_changes{.max_threads = 2}}) {
    thread_pool pool(one_thread(queue::array(1), rejection::wait));
    thread_pool producers(one_thread());
    const busy_threads busy(pool);
    pool.execute(nothing);
    future<> producer = producers.submit([&] { pool.execute(nothing); });
    watch.wait_until_blocked();
    EXPECT_FALSE(producer.is_ready());
    pool.reconfigure(more);
    producer.get();
  }
}

TEST(Reconfigure, RaisedCoreStartsThreadsForQueuedJobs) {
  thread_pool pool(one_thread());
  const busy_threads busy(pool);
  future<int> queued = pool.submit(answer);
  pool.reconfigure({.core_threads = 4, .max_threads = 4});
  EXPECT_EQ(queued.get(), 42);
  EXPECT_EQ(pool.stats().pool_size, 2);
}

TEST(Reconfigure, HandlerMayReplaceItself) {
  thread_pool pool(one_thread(queue::synchronous()));
  const busy_threads busy(pool);
  std::string seen;
  pool.reconfigure({.on_reject = [&, text = std::string(100, 'x')](job /*dropped*/) {
    pool.reconfigure({.on_reject = rejection::abort});
    seen = text;
  }});
  pool.execute(nothing);
  EXPECT_EQ(seen, std::string(100, 'x'));
  EXPECT_THROW(pool.execute(nothing), rejected_error);
}

}  // namespace
}  // namespace weft::testing::pools::sizing_tests
