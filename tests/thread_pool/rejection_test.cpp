// The policies of a saturated pool, for threads and for tasks.

#include <stdexcept>
#include <thread>
#include <utility>

#include "fixtures.hpp"

namespace weft::testing::pools::rejection_tests {
namespace {

/// Its one thread is busy and its one slot is taken.
struct saturated {
  explicit saturated(rejection_policy policy)
      : pool(one_thread(queue::array(1), std::move(policy))) {}

  thread_pool pool;
  busy_threads busy{pool};
  future<int> queued = pool.submit(answer);
};

class Rejection : public ::testing::Test {
 protected:
  thread_watch watch;
  thread_pool home{{.core_threads = 1, .name = "home"}};
};

TEST_F(Rejection, AbortThrowsNamingThePoolAndFreesTheJob) {
  saturated full(rejection::abort);
  const auto capture = std::make_shared<int>();
  EXPECT_THAT(message_of<rejected_error>([&] { full.pool.execute([capture] {}); }),
              HasSubstr("'tested' rejected the job: its queue is full"));
  EXPECT_EQ(capture.use_count(), 1);
}

TEST_F(Rejection, CallerRunsOnTheSubmitterOutsideTheCounters) {
  saturated full(rejection::caller_runs);
  EXPECT_EQ(full.pool.submit(std::this_thread::get_id).get_for(0s), std::this_thread::get_id());
  EXPECT_EQ(full.pool.stats().task_count, 2);
  EXPECT_EQ(full.pool.stats().rejected_count, 1);
}

TEST_F(Rejection, CallerRunsThrowsToTheSubmitterUnlessThereIsAFuture) {
  saturated full(rejection::caller_runs);
  EXPECT_EQ(message_of<std::runtime_error>([&] { full.pool.execute(boom); }), "boom");
  future<> failed = full.pool.submit(boom);
  EXPECT_EQ(message_of<std::runtime_error>([&] { failed.get(); }), "boom");
}

TEST_F(Rejection, DiscardLeavesTheReasonInTheFuture) {
  saturated full(rejection::discard);
  EXPECT_THROW(full.pool.submit(answer).get_for(0s), rejected_error);
  EXPECT_THROW(sync_wait(full.pool.run(answer)), rejected_error);
  full.busy.release();
  EXPECT_EQ(full.queued.get(), 42);
}

TEST_F(Rejection, DiscardOldestResumesTheAwaiterOfTheDisplacedJob) {
  saturated full(rejection::discard_oldest);
  future<int> awaiter = home.spawn(std::move(full.queued));
  catch_up(home);
  future<int> newer = full.pool.submit(answer);
  EXPECT_THROW(awaiter.get(), rejected_error);
  full.busy.release();
  EXPECT_EQ(newer.get(), 42);
}

TEST_F(Rejection, ShutdownNowResumesTheAwaiterOfADroppedJob) {
  saturated full(rejection::abort);
  future<int> awaiter = home.spawn(std::move(full.queued));
  catch_up(home);
  EXPECT_EQ(full.pool.shutdown_now().size(), 1U);
  EXPECT_THROW(awaiter.get(), cancelled_error);
}

TEST_F(Rejection, DiscardOldestWithNothingQueuedDropsTheNewJob) {
  thread_pool pool(one_thread(queue::synchronous(), rejection::discard_oldest));
  const busy_threads busy(pool);
  EXPECT_THROW(pool.submit(answer).get_for(0s), rejected_error);
}

TEST_F(Rejection, HandlerMayUseThePoolAndThrowToTheSubmitter) {
  saturated full([&full](job refused) {
    throw std::length_error(std::string(refused.name()) + "/" + std::to_string(refused.priority()) +
                            "/" + std::to_string(full.pool.stats().rejected_count));
  });
  EXPECT_EQ(message_of<std::length_error>(
                [&] { full.pool.execute(nothing, {.priority = 7, .name = "late"}); }),
            "late/7/1");
}

TEST_F(Rejection, SwitchIsRefusedAtItsAwait) {
  for (const rejection policy : {rejection::abort, rejection::discard}) {
    saturated full(policy);
    const auto try_to_switch = [&]() -> task<std::string> {
      EXPECT_THROW(co_await full.pool.schedule(), rejected_error);
      co_return thread_name();
    };
    EXPECT_EQ(home.submit(try_to_switch).get(), "home-thread-1");
  }
}

TEST_F(Rejection, QueuedSwitchCanBeDisplaced) {
  saturated full(rejection::discard_oldest);
  future<std::string> switched = home.spawn(name_after_switch(full.pool));
  catch_up(home);
  full.pool.execute(nothing);
  EXPECT_THROW(switched.get(), rejected_error);
}

TEST_F(Rejection, TasksWaitWithoutAThreadUnderWaitAndCallerRuns) {
  for (const rejection policy : {rejection::wait, rejection::caller_runs}) {
    saturated full(policy);
    future<std::string> switched = home.spawn(name_after_switch(full.pool));
    future<std::string> ran = home.spawn(full.pool.run(thread_name));
    catch_up(home);
    EXPECT_EQ(home.stats().suspended_count, 2);
    EXPECT_EQ(full.pool.stats().task_count, 2);
    full.busy.release();
    EXPECT_EQ(switched.get(), "tested-thread-1");
    EXPECT_EQ(ran.get(), "tested-thread-1");
    EXPECT_EQ(full.pool.stats().rejected_count, 0);
  }
}

TEST_F(Rejection, WaitAdmitsTasksAndThreadsInTheOrderTheyCame) {
  for (const queue_spec queue : {queue::array(1), queue::synchronous()}) {
    captured_lines order;
    thread_pool pool(one_thread(queue, rejection::wait));
    busy_threads busy(pool);
    for (const char* name : {"a", "b", "c"}) {
      home.execute([&, name] { return pool.run(&captured_lines::add, &order, name); });
    }
    catch_up(home);
    future<> producer = home.submit([&] { pool.execute(note(order, "d")); });
    watch.wait_until_blocked();
    EXPECT_FALSE(producer.is_ready());
    busy.release();
    producer.get();
    EXPECT_THAT(order.wait_for(4), ElementsAre("a", "b", "c", "d"));
  }
}

TEST_F(Rejection, TimeoutEndsAWaitForRoomAndFreesTheJob) {
  saturated full(rejection::wait);
  const auto capture = std::make_shared<int>();
  EXPECT_THROW(sync_wait(with_timeout(full.pool.run([](const auto&) {}, capture), 1ms)),
               timeout_error);
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_THROW(sync_wait(with_timeout(name_after_switch(full.pool), 1ms)), timeout_error);
  full.busy.release();
  finish(full.pool);
  EXPECT_EQ(full.pool.stats().task_count, 2);
}

TEST_F(Rejection, CancellingAQueuedJobGivesItsSlotToAWaiter) {
  saturated full(rejection::wait);
  future<> producer = home.submit([&] { full.pool.execute(nothing); });
  watch.wait_until_blocked();
  EXPECT_FALSE(producer.is_ready());
  EXPECT_TRUE(full.queued.cancel());
  producer.get();
  EXPECT_EQ(full.pool.stats().queued_count, 1);
}

TEST_F(Rejection, ShutdownReleasesEveryWaiter) {
  saturated full(rejection::wait);
  future<int> waiting_task = home.spawn(full.pool.run(answer));
  future<> waiting_thread = home.submit([&] { full.pool.execute(nothing); });
  watch.wait_until_blocked();
  EXPECT_FALSE(waiting_thread.is_ready());
  full.pool.shutdown();
  EXPECT_THROW(waiting_thread.get(), rejected_error);
  EXPECT_THROW(waiting_task.get(), rejected_error);
  EXPECT_EQ(full.pool.stats().rejected_count, 2);
}

TEST_F(Rejection, AdmittedTaskResumesThoughTheQueueHasFilled) {
  thread_pool pool(one_thread(queue::array(1)));
  gate started;
  event queue_is_full;
  future<> sleeper = pool.submit([&]() -> task<> {
    started.open();
    co_await sleep_for(1ms);
    co_await queue_is_full.wait();
  });
  started.wait();
  busy_threads busy(pool);
  pool.execute(nothing);
  queue_is_full.set();
  busy.release();
  sleeper.get();
  EXPECT_EQ(pool.stats().rejected_count, 0);
}

/// Whether a job that waits for room in `pool` starts while a task on `home` keeps its one thread
/// busy with `step`.
template <class Step>
bool gets_a_turn_beside(thread_pool& pool, executor& home, Step step) {
  gate is_busy;
  gate is_waiting;
  bool has_run = false;
  const auto keep_busy = [&]() -> task<bool> {
    is_busy.open();
    is_waiting.wait();
    for (int steps = 0; steps < 10'000 && !has_run; ++steps) co_await step();
    co_return has_run;
  };
  const auto submit = [&]() -> task<> {
    const auto job = [&] { has_run = true; };
    co_await pool.run(job);
  };
  future<bool> busy = home.spawn(keep_busy());
  is_busy.wait();
  test_executor outside;
  future<> submitter = outside.spawn(submit());
  outside.run_until_idle();
  is_waiting.open();
  const bool was_in_time = busy.get();
  outside.block_on(std::move(submitter));
  return was_in_time;
}

TEST(WaitingForRoom, AJobGetsATurnBesideATaskWhoseWaitsAreAlwaysReady) {
  thread_pool pool(one_thread(queue::synchronous(), rejection::wait));
  event ready;
  ready.set();
  EXPECT_TRUE(gets_a_turn_beside(pool, pool, [&] { return ready.wait(); }));
}

TEST(WaitingForRoom, AJobGetsATurnBesideAStrandThatIsNeverIdle) {
  thread_pool pool(one_thread(queue::synchronous(), rejection::wait));
  strand serial(pool);
  EXPECT_TRUE(gets_a_turn_beside(pool, serial, [] { return yield(); }));
}

}  // namespace
}  // namespace weft::testing::pools::rejection_tests
