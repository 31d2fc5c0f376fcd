// Shutdown, termination and destruction.

#include <atomic>
#include <stdexcept>
#include <stop_token>
#include <thread>
#include <utility>

#include "fixtures.hpp"

namespace weft::testing::pools::shutdown_tests {
namespace {

class Shutdown : public on_both_pools {
 protected:
  std::unique_ptr<executor> pool = make_pool(1);
};
INSTANTIATE_TEST_SUITE_P(, Shutdown, both_pools(), ::testing::PrintToStringParamName());

TEST_P(Shutdown, RefusesEveryKindOfNewWork) {
  pool->shutdown();
  EXPECT_THAT(message_of<rejected_error>([&] { pool->execute(nothing); }), HasSubstr("shut down"));
  EXPECT_THROW(pool->submit(answer), rejected_error);
  EXPECT_THROW(pool->spawn(name_after_switch(*pool)), rejected_error);
  EXPECT_THROW(pool->schedule_after(1ms, nothing), rejected_error);
  EXPECT_THROW(sync_wait(pool->run(answer)), rejected_error);
  EXPECT_THROW(sync_wait(name_after_switch(*pool)), rejected_error);
  EXPECT_EQ(pool->stats().rejected_count, 6);
}

TEST_P(Shutdown, LetsQueuedSuspendedAndDelayedJobsFinish) {
  event go;
  future<> suspended = pool->spawn(wait_for_event(go));
  busy_threads busy(*pool);
  future<int> queued = pool->submit(answer);
  future<int> delayed = pool->schedule_after(5ms, answer);
  pool->shutdown();
  EXPECT_TRUE(pool->is_shutdown());
  busy.release();
  EXPECT_EQ(queued.get(), 42);
  EXPECT_EQ(delayed.get(), 42);
  EXPECT_FALSE(pool->is_terminated());
  go.set();
  sync_wait(pool->terminated());
  EXPECT_TRUE(pool->is_terminated());
  EXPECT_NO_THROW(suspended.get_for(0s));
  EXPECT_EQ(pool->stats().pool_size, 0);
}

TEST_P(Shutdown, AwaitTerminationTimesOutAndStartsNone) {
  EXPECT_FALSE(pool->await_termination(1ms));
  EXPECT_FALSE(pool->is_shutdown());
  finish(*pool);
  EXPECT_TRUE(pool->await_termination(0s));
}

TEST_P(Shutdown, NowStopsTheTokenAndTerminationWaitsForAJobThatIgnoresIt) {
  gate entered;
  gate stopped;
  gate may_end;
  pool->execute([&](const std::stop_token& token) {
    const std::stop_callback on_stop(token, [&] { stopped.open(); });
    entered.open();
    may_end.wait();
  });
  entered.wait();
  EXPECT_THAT(pool->shutdown_now(), IsEmpty());
  stopped.wait();
  watch.wait_until_blocked();
  EXPECT_FALSE(pool->await_termination(1ms));
  may_end.open();
  EXPECT_TRUE(pool->await_termination(1h));
}

TEST_P(Shutdown, DestructorEndsEachWaitingTaskOnceWithItsLocals) {
  captured_lines ended;
  event never;
  const auto wait_in = [&](std::string name, any_duration delay) -> task<> {
    const std::shared_ptr<void> local(nullptr, [&](void* /*null*/) { ended.add(name); });
    if (name == "event") co_await never.wait();
    co_await sleep_for(delay);
  };
  pool->spawn(wait_in("short", 20ms));
  pool->spawn(wait_in("long", 1h));
  pool->spawn(wait_in("event", 0s));
  catch_up(*pool);
  pool.reset();
  EXPECT_THAT(ended.lines(), ::testing::UnorderedElementsAre("short", "long", "event"));
}

TEST_P(Shutdown, DestructorStartsQueuedJobsStoppedAndCancelsDelayedOnes) {
  gate never;
  const auto until_stopped = [&](const std::stop_token& token) { return never.wait(token); };
  future<bool> running = pool->submit(until_stopped);
  future<bool> queued = pool->submit(until_stopped);
  future<int> delayed = pool->schedule_after(1h, answer);
  pool.reset();
  EXPECT_FALSE(running.get_for(0s));
  EXPECT_FALSE(queued.get_for(0s));
  EXPECT_THROW(delayed.get_for(0s), cancelled_error);
}

TEST_P(Shutdown, TaskMayShutDownItsOwnPool) {
  pool->execute([&] { pool->shutdown(); });
  EXPECT_TRUE(pool->await_termination(1h));
}

/// Four threads submit until they are refused for good, while this one shuts the pool down.
void race_producers_with_shutdown(executor& pool, bool now) {
  std::atomic<int> submitted = 0;
  std::atomic<int> ran = 0;
  std::atomic<int> rejected = 0;
  std::atomic<int> cancelled = 0;
  gate under_way(4);
  const auto produce = [&] {
    std::vector<future<>> results;
    for (int i = 0; i < 200; ++i) {
      if (i == 10) under_way.open();
      ++submitted;
      try {
        results.push_back(pool.submit([&] { ++ran; }));
      } catch (const rejected_error&) {
        ++rejected;
        if (i >= 10 && pool.is_shutdown()) break;
      }
    }
    for (future<>& each : results) {
      try {
        each.get();
      } catch (const rejected_error&) {
        ++rejected;
      } catch (const cancelled_error&) {
        ++cancelled;
      }
    }
  };
  std::vector<std::jthread> producers(4);
  for (std::jthread& each : producers) each = std::jthread(produce);
  under_way.wait();
  if (now) pool.shutdown_now();
  finish(pool);
  producers.clear();
  EXPECT_EQ(submitted, ran + rejected + cancelled);
  EXPECT_EQ(pool.stats().task_count, pool.stats().completed_task_count);
}

TEST_P(Shutdown, RacingSubmitRunsOrIsRejectedOrCancelled) {
  const captured_log quiet;
  for (int round = 0; round < 20; ++round)
    race_producers_with_shutdown(*make_pool(2), round % 2 == 0);
}

std::vector<rejection_policy> every_policy() {
  return {rejection::abort,          rejection::caller_runs, rejection::discard,
          rejection::discard_oldest, rejection::wait,        [](job refused) { refused(); }};
}

TEST(BoundedShutdown, RacingSubmitRunsOrIsRejectedOrCancelledUnderEveryPolicy) {
  const captured_log quiet;
  for (const rejection_policy& policy : every_policy()) {
    for (int round = 0; round < 8; ++round) {
      thread_pool pool({.core_threads = 1,
                        .max_threads = 2,
                        .keep_alive = 0s,
                        .queue = round < 4 ? queue::array(2) : queue::synchronous(),
                        .on_reject = policy});
      race_producers_with_shutdown(pool, round % 2 == 0);
    }
  }
}

TEST(BoundedShutdown, NewWorkThrowsUnderEveryPolicy) {
  for (const rejection_policy& policy : every_policy()) {
    thread_pool pool(one_thread(queue::array(1), policy));
    pool.shutdown();
    EXPECT_THROW(pool.execute(nothing), rejected_error);
  }
}

}  // namespace
}  // namespace weft::testing::pools::shutdown_tests
