// Starting and stopping, the bounds on memory, and names.

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <string>
#include <thread>

#include "support/child.hpp"
#include "support/sample_tasks.hpp"
#include "tracing/saved_trace.hpp"

namespace tracing {
namespace {

void run_named(const std::string& name) {
  weft::test_executor executor;
  executor.execute([] {}, {.name = name});
  executor.run_until_idle();
}

std::string shown_name(const std::string& name) {
  const traced on;
  run_named(name);
  return saved_trace::now().slices().at(0).name;
}

TEST(Recording, CoversTheTimeFromStartToStop) {
  run_named("before");
  weft::start_tracing();
  run_named("of another trace");
  weft::start_tracing();
  run_named("during");
  weft::stop_tracing();
  run_named("after");
  EXPECT_THAT(names_of(saved_trace::now().slices()), ElementsAre("during"));
  EXPECT_THAT(names_of(saved_trace::now().slices()), ElementsAre("during"));
}

TEST(Recording, MayStartAndStopInsideAJob) {
  weft::start_tracing();
  std::int64_t restarted = 0;
  weft::test_executor executor;
  const auto job = [&] {
    restarted = std::chrono::steady_clock::now().time_since_epoch().count();
    weft::start_tracing();
    weft::stop_tracing();
  };
  executor.execute(job, {.name = "both"});
  executor.run_until_idle();
  const shown_event slice = saved_trace::now().slices("both").at(0);
  EXPECT_GE(slice.begin, restarted);
  EXPECT_EQ(slice.args.at("unfinished"), true);
}

TEST(Recording, NothingCanBeSavedBeforeItStarts) {
  weft::testing::expect_in_child([] {
    weft::stop_tracing();
    EXPECT_THAT([] { saved_trace::now(); },
                ::testing::ThrowsMessage<std::logic_error>(HasSubstr("Call start_tracing first")));
  });
}

TEST(Recording, RefusesASizeOutOfRangeAndGoesOn) {
  const traced on;
  run_named("kept");
  for (const std::int64_t size : {-1, 0, 10'000'001}) {
    EXPECT_THAT([&] { weft::start_tracing({.events_per_thread = size}); },
                ::testing::ThrowsMessage<std::invalid_argument>(HasSubstr("events_per_thread")));
  }
  EXPECT_THAT(names_of(saved_trace::now().slices()), ElementsAre("kept"));
}

TEST(Recording, KeepsTheLatestEventsWithoutAGap) {
  weft::start_tracing({.events_per_thread = 3000});
  weft::test_executor executor;
  for (int i = 0; i < 5000; ++i) {
    executor.execute([] {}, {.name = std::to_string(i)});
    executor.run_until_idle();
  }
  const std::vector<std::string> names = names_of(saved_trace::now().slices());
  // A job takes a post, a slice, and up to two samples of the queue.
  ASSERT_GE(names.size(), 750U);
  ASSERT_LE(names.size(), 1501U);
  for (std::size_t i = 0; i < names.size(); ++i) {
    ASSERT_EQ(names[i], std::to_string(5000 - names.size() + i));
  }
}

TEST(Recording, KeepsARunningJobHoweverMuchItRecords) {
  weft::start_tracing({.events_per_thread = 1});
  weft::test_executor executor;
  std::vector<std::string> names;
  const auto flood = [&] {
    for (int i = 0; i < 100; ++i) executor.execute([] {});
    names = names_of(saved_trace::now().slices());
  };
  executor.execute(flood, {.name = "flood"});
  executor.run_until_idle();
  EXPECT_THAT(names, ElementsAre("flood"));
}

TEST(Recording, ABusyThreadErasesNoWaitOfAnother) {
  weft::start_tracing({.events_per_thread = 20});
  weft::event first_set;
  weft::event never_set;
  const auto wait_twice = [&]() -> task<> {
    co_await first_set.wait();
    co_await never_set.wait();
  };
  const auto flood = []() -> task<> {
    for (int i = 0; i < 100; ++i) co_await weft::yield();
  };
  weft::thread_pool quiet({.core_threads = 1});
  quiet.spawn(wait_twice());
  quiet.submit([&] { first_set.set(); }).get();
  quiet.submit([] {}).get();
  weft::thread_pool({.core_threads = 1}).spawn(flood()).get();
  const std::vector<shown_event> waits = saved_trace::now().waits("event");
  ASSERT_THAT(waits, SizeIs(2));
  EXPECT_FALSE(waits[0].args.contains("unfinished"));
  EXPECT_TRUE(waits[1].args.contains("unfinished"));
}

TEST(Recording, HasTheWaitsThatOutlastItsStartAndItsStop) {
  weft::thread_pool pool({.core_threads = 1});
  weft::future<> sleeper = pool.spawn(weft::sleep_for(1h));
  pool.submit([] {}).get();
  weft::start_tracing();
  weft::stop_tracing();
  sleeper.cancel();
  sleeper.wait();
  const std::vector<shown_event> waits = saved_trace::now().waits();
  ASSERT_THAT(names_of(waits), ElementsAre("waiting for sleep"));
  EXPECT_TRUE(waits[0].args.contains("unfinished"));
}

TEST(Recording, KeepsOnlyTheLatestOfThreadsThatComeAndGo) {
  const traced on;
  for (int i = 0; i < 100; ++i) std::thread(run_named, std::to_string(i)).join();
  const std::vector<std::string> names = names_of(saved_trace::now().slices());
  ASSERT_THAT(names, SizeIs(33));
  EXPECT_EQ(names.front(), "67");
  EXPECT_EQ(names.back(), "99");
}

TEST(Recording, AChildProcessHasATraceOfItsOwn) {
  const traced on;
  run_named("parent");
  const int status = weft::testing::status_of_fork([] {
    run_named("untraced");
    weft::start_tracing();
    run_named("child");
    std::_Exit(names_of(saved_trace::now().slices()) == std::vector<std::string>{"child"} ? 0 : 1);
  });
  EXPECT_EQ(status, 0);
}

TEST(Recording, StaysWellFormedWhileWorkersRecordAndOthersRestartIt) {
  weft::start_tracing({.events_per_thread = 1500});
  weft::work_stealing_pool cpu({.threads = 3});
  weft::thread_pool other({.core_threads = 2});
  weft::mutex lock;
  std::atomic<int> turns{0};
  const auto keep_busy = [&]() -> task<> {
    for (;; ++turns) {
      const auto guard = co_await lock.lock();
      co_await weft::testing::fib(6);
      co_await other.run([] {});
      co_await weft::when_any(weft::yield(), weft::sleep_for(1h));
    }
  };
  std::array busy{cpu.spawn(keep_busy(), {.name = "a name that is too long to be kept inline"}),
                  cpu.spawn(keep_busy()), other.spawn(keep_busy())};
  for (int round = 0; round < 6; ++round) {
    for (const int target = turns + 200; turns < target;) std::this_thread::yield();
    EXPECT_THAT(saved_trace::now().slices(), Not(IsEmpty()));
    if (round % 2 == 0) weft::stop_tracing();
    if (round % 3 != 1) weft::start_tracing({.events_per_thread = 1500});
  }
  for (weft::future<>& each : busy) each.cancel();
  for (const weft::future<>& each : busy) each.wait();
}

TEST(TracedNames, StayText) {
  using namespace std::string_literals;
  const std::string hostile = "\"}],\\ \n\t\x01\x7f <b>%s {} \0 é 😀"s;
  EXPECT_EQ(shown_name(hostile), hostile);
}

TEST(TracedNames, HaveAReplacementForEachByteThatIsNotUtf8) {
  EXPECT_EQ(shown_name("a\xff\xc0\x80z\xed\xa0\x80\xe2\x82"), "a���z�����");
}

TEST(TracedNames, AreCutAt256Bytes) {
  EXPECT_EQ(shown_name(std::string(255, 'x') + "é and more"), std::string(255, 'x') + "�");
}

TEST(TracedNames, OfExecutorsAndThreadsStayTextToo) {
  const traced on;
  weft::thread_pool({.core_threads = 1, .name = "\"\n\xff"}).submit([] {}).get();
  const saved_trace trace = saved_trace::now();
  EXPECT_THAT(trace.tracks(), Contains("\"\n�-thread-1"));
  EXPECT_THAT(trace.counter("\"\n� queue"), Not(IsEmpty()));
}

}  // namespace
}  // namespace tracing
