// The `job` handles that a rejection handler and shutdown_now give out.

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <stop_token>
#include <thread>
#include <utility>

#include "fixtures.hpp"

namespace weft::testing::pools::job_tests {
namespace {

task<int> answer_later() {
  co_await sleep_for(1ms);
  co_return 42;
}

task<> fail_later() {
  co_await yield();
  boom();
}

class UnstartedJobs : public on_both_pools {
 protected:
  /// What `shutdown_now` gives. The pool is gone afterwards.
  std::vector<job> take_jobs() {
    std::vector<job> jobs = pool->shutdown_now();
    busy.release();
    pool.reset();
    return jobs;
  }

  std::unique_ptr<executor> pool = make_pool(1);
  busy_threads busy{*pool};
};
INSTANTIATE_TEST_SUITE_P(, UnstartedJobs, both_pools(), ::testing::PrintToStringParamName());

TEST_P(UnstartedJobs, ComeInQueueOrderAndThenTheDelayedOnes) {
  pool->schedule_after(1h, nothing, {.name = "delayed"});
  pool->execute(nothing, {.name = "first"});
  pool->submit(nothing, {.name = "cancelled"}).cancel();
  pool->spawn(answer_later(), {.name = "second"});
  std::vector<std::string> names;
  for (const job& each : take_jobs()) names.emplace_back(each.name());
  EXPECT_THAT(names, ElementsAre("first", "second", "delayed"));
}

TEST_P(UnstartedJobs, CallingCompletesTheFutureAndDroppingCancelsIt) {
  future<int> plain = pool->submit(answer);
  future<int> coroutine = pool->spawn(answer_later());
  future<int> dropped = pool->submit(answer);
  std::vector<job> jobs = take_jobs();
  ASSERT_EQ(jobs.size(), 3U);
  EXPECT_FALSE(dropped.is_ready());
  jobs[0]();
  jobs[1]();
  EXPECT_FALSE(jobs[0].valid());
  EXPECT_THROW(jobs[0](), std::logic_error);
  jobs.clear();
  EXPECT_EQ(plain.get_for(0s), 42);
  EXPECT_EQ(coroutine.get_for(0s), 42);
  EXPECT_THROW(dropped.get_for(0s), cancelled_error);
}

TEST_P(UnstartedJobs, DoNothingOnceCancelled) {
  captured_lines runs;
  future<> result = pool->submit(note(runs, "ran"));
  std::vector<job> jobs = take_jobs();
  EXPECT_TRUE(result.cancel());
  jobs.at(0)();
  EXPECT_THAT(runs.lines(), IsEmpty());
}

TEST_P(UnstartedJobs, LoseNoError) {
  pool->execute(boom);
  pool->execute(fail_later);
  std::vector<job> jobs = pool->shutdown_now();
  EXPECT_THROW(jobs.at(0)(), std::runtime_error);
  jobs.at(1)();
  EXPECT_THAT(errors.lines(), ElementsAre("boom"));
}

TEST_P(UnstartedJobs, RunOnAnotherPoolAndAreStoppedWithIt) {
  gate entered(2);
  gate never;
  future<bool> plain = pool->submit([&](const std::stop_token& token) {
    entered.open();
    return never.wait(token);
  });
  future<> coroutine = pool->submit([&]() -> task<> {
    entered.open();
    co_await sleep_for(1h);
  });
  thread_pool other({.core_threads = 2});
  for (job& each : take_jobs()) other.execute(std::move(each));
  entered.wait();
  other.shutdown_now();
  EXPECT_TRUE(other.await_termination(1h));
  plain.cancel();
  coroutine.cancel();
  EXPECT_FALSE(plain.get());
  EXPECT_THROW(coroutine.get(), cancelled_error);
}

TEST_P(UnstartedJobs, CallRacingCancelEndsEachOnce) {
  constexpr int count = 2000;
  std::vector<future<int>> results;
  results.reserve(count);
  for (int i = 0; i < count; ++i)
    results.push_back(pool->submit([]() -> task<int> { co_return 1; }));
  std::vector<job> jobs = take_jobs();
  std::atomic<int> calling = -1;
  std::jthread caller([&] {
    for (job& each : jobs) {
      ++calling;
      each();
    }
  });
  // Aims at whichever job is being called.
  std::vector<bool> removed(count);
  for (int i = 0; i < count - 1;) {
    i = std::max(calling.load(), 0);
    if (results[i].cancel()) removed[i] = true;
  }
  caller.join();
  for (int i = 0; i < count; ++i) {
    const bool threw = !message_of<cancelled_error>([&] { results[i].get_for(0s); }).empty();
    ASSERT_TRUE(threw || !removed[i]);
  }
}

TEST_P(UnstartedJobs, QueuedSwitchGoesOnAtHomeIfCalledAndIsCancelledIfDropped) {
  thread_pool home({.core_threads = 1, .name = "home"});
  future<std::string> called = home.spawn(name_after_switch(*pool));
  future<std::string> dropped = home.spawn(name_after_switch(*pool));
  catch_up(home);
  take_jobs().at(0)();
  EXPECT_EQ(called.get(), "home-thread-1");
  EXPECT_THROW(dropped.get(), cancelled_error);
}

class RefusedJobs : public ::testing::Test {
 protected:
  std::vector<job> kept;
  bool handler_throws = false;
  thread_pool pool{one_thread(queue::synchronous(), [this](job refused) {
    kept.push_back(std::move(refused));
    if (handler_throws) boom();
  })};
  busy_threads busy{pool};
  thread_pool home{{.core_threads = 1, .name = "home"}};
};

TEST_F(RefusedJobs, CallingCompletesTheFutureAndDroppingRejectsIt) {
  future<int> plain = pool.submit(answer);
  future<int> coroutine = pool.spawn(answer_later());
  future<int> dropped = pool.submit(answer);
  kept.at(0)();
  kept.at(1)();
  kept.clear();
  EXPECT_EQ(plain.get_for(0s), 42);
  EXPECT_EQ(coroutine.get_for(0s), 42);
  EXPECT_THROW(dropped.get_for(0s), rejected_error);
}

TEST_F(RefusedJobs, DoNotHoldThePoolOpenAndMaySpillToAnother) {
  future<std::string> spilled = pool.submit(thread_name);
  busy.release();
  finish(pool);
  home.execute(std::move(kept.at(0)));
  EXPECT_EQ(spilled.get(), "home-thread-1");
}

TEST_F(RefusedJobs, SwitchWaitsForTheHandlersDecision) {
  future<std::string> called = home.spawn(name_after_switch(pool));
  future<std::string> dropped = home.spawn(name_after_switch(pool));
  future<std::string> cancelled = home.spawn(name_after_switch(pool));
  catch_up(home);
  cancelled.cancel();
  EXPECT_THROW(cancelled.get(), cancelled_error);
  kept.at(0)();
  kept.clear();
  EXPECT_EQ(called.get(), "home-thread-1");
  EXPECT_THROW(dropped.get(), rejected_error);
}

TEST_F(RefusedJobs, SwitchMayBeKeptByAHandlerThatThenThrows) {
  handler_throws = true;
  future<std::string> switched = home.spawn(name_after_switch(pool));
  EXPECT_EQ(message_of<std::runtime_error>([&] { switched.get(); }), "boom");
  kept.at(0)();  // The task is gone, and must not be touched.
}

}  // namespace
}  // namespace weft::testing::pools::job_tests
