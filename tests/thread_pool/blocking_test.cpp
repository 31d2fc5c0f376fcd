// Calls that could never return, or that would block a work-stealing worker, fail at once.

#include <stdexcept>
#include <thread>
#include <utility>

#include "fixtures.hpp"

namespace weft::testing::pools::blocking_tests {
namespace {

/// The message of the `std::logic_error` that `call` throws in a job of `pool`.
std::string refusal_on(executor& pool, const std::function<void()>& call) {
  return pool.submit([&] { return message_of<std::logic_error>(call); }).get();
}

TEST(Blocking, IsRefusedOnAWorkStealingWorkerWithTheFix) {
  work_stealing_pool cpu({.threads = 2, .name = "cpu"});
  thread_pool full(one_thread(queue::array(1), rejection::wait));
  const busy_threads busy(full);
  future<int> pending = full.submit(answer);
  const std::vector<std::function<void()>> calls{
      [&] { pending.get(); }, [&] { pending.get_for(1h); }, [&] { full.await_termination(1h); },
      [&] { sync_wait(yield()); }, [&] { full.execute(nothing); }};
  for (const std::function<void()>& call : calls) {
    EXPECT_THAT(refusal_on(cpu, call),
                HasSubstr("would block a worker of the work-stealing pool 'cpu'. Use co_await"));
  }
  EXPECT_EQ(full.stats().task_count, 2);
}

TEST(Blocking, CallThatNeedNotWaitWorksOnAWorkStealingWorker) {
  work_stealing_pool cpu({.threads = 1});
  thread_pool roomy(one_thread(queue::array(1), rejection::wait));
  future<int> ready = roomy.submit(answer);
  ready.wait();
  const auto never_waits = [&] {
    EXPECT_EQ(ready.get(), 42);
    EXPECT_FALSE(roomy.await_termination(0s));
    roomy.execute(nothing);
  };
  EXPECT_EQ(refusal_on(cpu, never_waits), "");
}

TEST(Blocking, OnlyThreadOfAPoolMayNotWaitForThatPool) {
  const std::vector<void (*)(executor&)> calls{
      [](executor& pool) { pool.submit(answer).get(); },
      [](executor& pool) { sync_wait(pool.run(answer)); },
      [](executor& pool) { sync_wait(name_after_switch(pool)); },
      [](executor& pool) {
        pool.execute(nothing);
        pool.execute(nothing);
      }};
  for (const auto call : calls) {
    thread_pool pool(one_thread(queue::array(1), rejection::wait));
    EXPECT_THAT(refusal_on(pool, [&] { call(pool); }), HasSubstr("the only thread of 'tested'"));
  }
}

TEST(Blocking, ThreadPoolJobMayWaitForAnotherThread) {
  thread_pool pool({.core_threads = 2});
  EXPECT_EQ(pool.submit([&] { return pool.submit(answer).get(); }).get(), 42);
}

TEST(Blocking, JobMayNotWaitForItsOwnFuture) {
  thread_pool pool({.core_threads = 2});
  gate assigned;
  future<std::string> own;
  own = pool.submit([&] {
    assigned.wait();
    return message_of<std::logic_error>([&] { own.wait(); });
  });
  assigned.open();
  EXPECT_THAT(own.get(), HasSubstr("part of that very job"));
}

using OwnPool = on_both_pools;
INSTANTIATE_TEST_SUITE_P(, OwnPool, both_pools(), ::testing::PrintToStringParamName());

TEST_P(OwnPool, TaskMayNotAwaitItsTermination) {
  const auto pool = make_pool(2);
  EXPECT_THAT(refusal_on(*pool, [&] { pool->await_termination(1h); }),
              HasSubstr("would wait for its own caller"));
  thread_pool away(one_thread());
  const auto from_afar = [&]() -> task<> {
    co_await away.schedule();
    EXPECT_THROW(pool->await_termination(1h), std::logic_error);
    EXPECT_THROW(co_await pool->terminated(), std::logic_error);
  };
  pool->submit(from_afar).get();
}

TEST_P(OwnPool, TaskThatDestroysItAbortsAndSaysWhy) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto destroy_from_inside = [this] {
    std::unique_ptr<executor> pool = make_pool(2);
    gate submitted;
    future<> result = pool->submit([&] {
      submitted.wait();
      pool.reset();
    });
    submitted.open();
    result.get();
  };
  EXPECT_DEATH(destroy_from_inside(), "'tested' was destroyed by one of its own tasks");
}

TEST(Blocking, FactoryThatUsesItsOwnPoolAbortsAndSaysWhy) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  thread_pool pool({.thread_factory = [&pool](std::function<void()> body) {
    pool.prestart();
    return std::thread(std::move(body));
  }});
  EXPECT_DEATH(pool.execute(nothing), "a thread_factory used its own pool");
}

}  // namespace
}  // namespace weft::testing::pools::blocking_tests
