// Thread names, stacks, affinity, start and stop hooks, and factories that fail.

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <system_error>
#include <thread>
#include <utility>

#include "fixtures.hpp"
#include "support/sample_tasks.hpp"

namespace weft::testing::pools::threads_tests {
namespace {

using ::testing::Contains;
using ::testing::UnorderedElementsAre;

class Threads : public on_both_pools {
 protected:
  std::vector<std::string> names_of(int threads, const std::string& pool_name,
                                    const std::string& thread_prefix = {}) {
    captured_lines names;
    const auto pool = make_pool(
        threads, pool_name,
        thread_options{.name = thread_prefix, .on_start = [&] { names.add(thread_name()); }});
    for (int i = 0; i < threads; ++i) pool->execute(nothing);
    return names.wait_for(threads);
  }
};
INSTANTIATE_TEST_SUITE_P(, Threads, both_pools(), ::testing::PrintToStringParamName());

TEST_P(Threads, UnnamedPoolsAreNumberedInTurn) {
  const int number = std::stoi(std::string(make_pool(1, "")->name().substr(5)));
  const auto next = make_pool(1, "");
  EXPECT_EQ(next->name(), "pool-" + std::to_string(number + 1));
  const std::string whole = std::string(next->name()) + "-thread";
  EXPECT_EQ(next->submit(thread_name).get(), whole.substr(0, 13) + "-1");
}

TEST_P(Threads, AreNamedAfterThePoolOrTheirOptions) {
  EXPECT_THAT(names_of(2, "db"), UnorderedElementsAre("db-thread-1", "db-thread-2"));
  EXPECT_THAT(names_of(2, "db", "sql"), UnorderedElementsAre("sql-1", "sql-2"));
}

TEST_P(Threads, LongNameLosesItsEndAndNeverTheNumber) {
  const std::vector<std::string> names = names_of(10, "abcdefghijklmnopqrst");
  EXPECT_THAT(names, Contains("abcdefghijklm-9"));
  EXPECT_THAT(names, Contains("abcdefghijkl-10"));
  EXPECT_THAT(names_of(1, "ääääääää"), ElementsAre("ääääää-1"));
}

std::size_t stack_size() {
  pthread_attr_t attributes;
  ::pthread_getattr_np(::pthread_self(), &attributes);
  std::size_t size = 0;
  ::pthread_attr_getstacksize(&attributes, &size);
  ::pthread_attr_destroy(&attributes);
  return size;
}

TEST_P(Threads, GetTheStackSizeAskedFor) {
  const std::size_t wanted = make_pool(1)->submit(stack_size).get() * 2;
  const thread_options options{.stack_size = static_cast<std::int64_t>(wanted)};
  EXPECT_GE(make_pool(1, "", options)->submit(stack_size).get(), wanted);
}

std::vector<int> allowed_cpus() {
  cpu_set_t mask;
  ::sched_getaffinity(0, sizeof mask, &mask);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

TEST_P(Threads, KeepToTheCpusAskedFor) {
  const int cpu = allowed_cpus().back();
  const auto pool = make_pool(1, "", thread_options{.cpus = {cpu}});
  EXPECT_THAT(pool->submit(allowed_cpus).get(), ElementsAre(cpu));
  EXPECT_EQ(pool->submit(available_cpus).get(), 1);
}

TEST_P(Threads, DoNotInheritThePinningOfWhoeverSubmitsFirst) {
  const auto pinned = make_pool(1, "pinned", thread_options{.cpus = {allowed_cpus().back()}});
  const auto pool = make_pool(1);
  EXPECT_EQ(pinned->spawn(pool->run(allowed_cpus)).get(), allowed_cpus());
}

TEST_P(Threads, CpuThatDoesNotExistIsNamedAsTheCause) {
  const thread_options options{.cpus = {CPU_SETSIZE - 1}};
  EXPECT_THAT(message_of<std::system_error>([&] { make_pool(1, "", options)->execute(nothing); }),
              HasSubstr("cpus"));
}

TEST_P(Threads, HooksRunAroundTheJobsAndBeforeTermination) {
  captured_lines order;
  const auto pool = make_pool(
      1, "", thread_options{.on_start = note(order, "start"), .on_stop = note(order, "stop")});
  pool->execute(note(order, "job"));
  finish(*pool);
  EXPECT_THAT(order.lines(), ElementsAre("start", "job", "stop"));
}

TEST_P(Threads, ThrowingHooksAreReportedAndTheThreadWorks) {
  const auto pool = make_pool(1, "", thread_options{.on_start = boom, .on_stop = boom});
  EXPECT_EQ(pool->submit(answer).get(), 42);
  finish(*pool);
  EXPECT_THAT(errors.lines(), ElementsAre("boom", "boom"));
}

TEST_P(Threads, ComeFromTheUsersFactory) {
  std::thread::id made;
  const auto pool = make_pool(1, "", [&](std::function<void()> body) {
    std::thread thread(std::move(body));
    made = thread.get_id();
    return thread;
  });
  const std::thread::id used = pool->submit(std::this_thread::get_id).get();
  EXPECT_EQ(used, made);
}

TEST(ThreadNames, NumbersAreNeverReused) {
  gate left;
  thread_pool pool({.core_threads = 0,
                    .keep_alive = 0s,
                    .name = "db",
                    .thread_factory = thread_options{.on_stop = [&] { left.open(); }}});
  EXPECT_EQ(pool.submit(thread_name).get(), "db-thread-1");
  left.wait();
  EXPECT_EQ(pool.submit(thread_name).get(), "db-thread-2");
}

/// libstdc++ takes a thread with the requester's id for the requester, and does not synchronise.
/// It is for ThreadSanitizer to judge whether something else orders the two.
TEST(ThreadIds, AThreadThatReusesOneComesAfterItsLastHolder) {
  std::stop_source source;
  std::atomic<int> calls = 0;
  const auto count = [&] { ++calls; };
  std::optional<std::stop_callback<decltype(count)>> callback(std::in_place, source.get_token(),
                                                              count);
  std::atomic<bool> first_has_ended = false;  // Relaxed, so that it orders nothing.
  thread_pool second({.core_threads = 1});
  const std::jthread owner([&] {
    thread_pool({.core_threads = 1}).submit([&] { source.request_stop(); }).get();
    first_has_ended.store(true, std::memory_order_relaxed);
  });
  while (!first_has_ended.load(std::memory_order_relaxed)) std::this_thread::yield();
  second.submit([&] { callback.reset(); }).get();
  EXPECT_EQ(calls, 1);
}

class FailingFactory : public ::testing::Test {
 protected:
  /// Gives one thread, which opens `left` as it ends.
  thread_factory only_once(gate& left) {
    allowance = 1;
    return [this, &left](std::function<void()> body) {
      if (allowance-- <= 0) return std::thread();
      return std::thread([&left, body] {
        body();
        left.open();
      });
    };
  }

  /// Makes `allowance` threads, and then throws or gives none.
  thread_factory factory(bool throws = true) {
    return [this, throws](std::function<void()> body) {
      if (allowance == 0) return throws ? throw std::length_error("no more") : std::thread();
      --allowance;
      return std::thread(std::move(body));
    };
  }

  std::atomic<int> allowance = 0;
  captured_log log;
};

TEST_F(FailingFactory, WithNoThreadTheSubmitterGetsTheErrorAndNothingIsQueued) {
  for (const int core : {0, 1}) {
    thread_pool throwing({.core_threads = core, .thread_factory = factory()});
    thread_pool empty_handed({.core_threads = core, .thread_factory = factory(false)});
    EXPECT_THROW(throwing.execute(nothing), std::length_error);
    EXPECT_THAT(message_of<std::system_error>([&] { empty_handed.execute(nothing); }),
                HasSubstr("gave no thread"));
    for (thread_pool* pool : {&throwing, &empty_handed}) {
      EXPECT_EQ(pool->stats().task_count, 0);
      finish(*pool);
    }
  }
}

/// Or another thread would destroy it later, under the pool's lock.
TEST_F(FailingFactory, ThePoolKeepsNoShareOfTheError) {
  struct tracked_error {
    tracker held;
  };
  const tracker held = make_tracker();
  const auto failing = [&](const std::function<void()>&) -> std::thread {
    throw tracked_error{held};
  };
  thread_pool pool({.core_threads = 1, .thread_factory = failing});
  EXPECT_THROW(pool.execute(nothing), tracked_error);
  EXPECT_EQ(held.use_count(), 1);
  EXPECT_THROW(pool.prestart(), tracked_error);
  EXPECT_EQ(held.use_count(), 1);
}

TEST_F(FailingFactory, WithALiveThreadTheJobRunsAndThePoolGrowsLater) {
  for (const bool throws : {true, false}) {
    allowance = 1;
    thread_pool pool(
        {.core_threads = 2, .queue = queue::array(1), .thread_factory = factory(throws)});
    busy_threads busy(pool);
    future<int> queued = pool.submit(answer);
    EXPECT_THROW(pool.execute(nothing), rejected_error);
    busy.release();
    EXPECT_EQ(queued.get(), 42);
    allowance = 1;
    const busy_threads both(pool, 2);
    EXPECT_EQ(pool.stats().pool_size, 2);
  }
  EXPECT_THAT(log.lines(), Contains(HasSubstr("cannot start a thread: no more")));
}

TEST_F(FailingFactory, SuspendedTaskStillResumes) {
  gate left;
  thread_pool pool({.core_threads = 0, .keep_alive = 0s, .thread_factory = only_once(left)});
  event go;
  future<> waiting = pool.spawn(wait_for_event(go));
  left.wait();
  go.set();
  waiting.get();
  finish(pool);
  EXPECT_EQ(pool.stats().completed_task_count, 1);
}

task<> stay_ready_until_timeout(event& go) {
  co_await go.wait();
  const auto spin = [&]() -> task<> {
    for (;;) co_await go.wait();
  };
  co_await with_timeout(spin(), 1ms);
}

TEST_F(FailingFactory, TimersFireBesideATaskThatIsAlwaysReady) {
  gate left;
  thread_pool pool({.core_threads = 0, .keep_alive = 0s, .thread_factory = only_once(left)});
  event go;
  future<> busy = pool.spawn(stay_ready_until_timeout(go));
  left.wait();
  go.set();
  EXPECT_THROW(busy.get(), timeout_error);
}

TEST_F(FailingFactory, WorkStealingPoolPassesTheErrorOn) {
  for (const int threads_made : {0, 2}) {
    allowance = threads_made;
    EXPECT_THROW(work_stealing_pool({.threads = 3, .thread_factory = factory()}),
                 std::length_error);
  }
}

}  // namespace
}  // namespace weft::testing::pools::threads_tests
