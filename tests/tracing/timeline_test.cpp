// What a trace shows.

#include <algorithm>
#include <optional>

#include "support/sample_tasks.hpp"
#include "support/thread_watch.hpp"
#include "tracing/saved_trace.hpp"

namespace tracing {
namespace {

using ::testing::Field;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;

task<> consume(weft::channel<int>& numbers) { co_await numbers.receive(); }
task<> produce(weft::channel<int>& numbers) {
  EXPECT_TRUE(numbers.try_send(1));  // An await could end its turn, and add a slice.
  co_return;
}
task<> nap() { co_await weft::sleep_for(1h); }
task<> nap_in_library() { co_await weft::with_timeout(weft::sleep_for(1h), 2h); }
task<> move_to(weft::executor& other) { co_await other.schedule(); }
task<> open_gate(gate& opened) {
  opened.open();
  co_return;
}
task<> block_at(gate& opened) {
  opened.wait();
  co_return;
}

class Timeline : public OnEachPool {
  traced on_;
};
INSTANTIATE_ON_EACH_POOL(Timeline);

TEST_P(Timeline, HasATrackForEachWorkerWithItsJobs) {
  const auto pool = make_pool(2);
  {
    const stuck_job first(*pool, {.name = "first"});
    const stuck_job second(*pool, {.name = "second"});
  }
  const saved_trace trace = saved_trace::now();
  EXPECT_THAT(names_of(trace.slices()), ElementsAre("first", "second"));
  EXPECT_THAT(trace.slices(), UnorderedElementsAre(Field(&shown_event::track, "pool-thread-1"),
                                                   Field(&shown_event::track, "pool-thread-2")));
}

TEST_P(Timeline, ASliceLastsAsLongAsItsJobByTheSteadyClock) {
  const auto now = [] { return weft::now().time_since_epoch().count(); };
  std::int64_t inside = 0;
  const std::int64_t before = now();
  make_pool(1)->submit([&] { inside = now(); }).get();
  const std::int64_t after = now();
  const shown_event slice = saved_trace::now().slices("job").at(0);
  EXPECT_TRUE(std::ranges::is_sorted(std::array{before, slice.begin, inside, slice.end, after}));
  EXPECT_FALSE(slice.args.contains("unfinished"));
}

TEST_P(Timeline, ShowsAJobThatIsStillRunning) {
  const auto pool = make_pool(1);
  const stuck_job stuck(*pool, {.name = "stuck"});
  const std::int64_t before_save = weft::now().time_since_epoch().count();
  const shown_event slice = saved_trace::now().slices("stuck").at(0);
  EXPECT_EQ(slice.args.at("unfinished"), true);
  EXPECT_GE(slice.end, before_save);
}

TEST_P(Timeline, SaysWhatATaskWaitedForAndWhoWokeIt) {
  weft::channel<int> numbers(1);
  {
    const auto pool = make_pool(1);
    weft::future<> consumer = pool->spawn(consume(numbers), {.name = "consumer"});
    pool->spawn(produce(numbers));
    consumer.get();
  }
  const saved_trace trace = saved_trace::now();
  ASSERT_THAT(names_of(trace.slices()),
              ElementsAre("consumer", "tracing::produce", "tracing::consume"));
  const shown_event waker = trace.slices().at(1);
  const shown_event resumed = trace.slices().at(2);
  EXPECT_EQ(resumed.args.at("job"), "consumer");
  EXPECT_EQ(resumed.args.at("waited_for"), "channel receive");
  EXPECT_THAT(resumed.args.at("at").get<std::string>(), HasSubstr("timeline_test.cpp:"));
  EXPECT_THAT(trace.arrow_names(), ElementsAre("post -> consumer", "post -> tracing::produce",
                                               "tracing::produce -> tracing::consume"));
  ASSERT_THAT(names_of(trace.waits()), ElementsAre("waiting for channel receive"));
  const shown_event wait = trace.waits().at(0);
  EXPECT_TRUE(std::ranges::is_sorted(
      std::array{wait.begin, trace.slices().at(0).end, waker.begin, wait.end, waker.end}));
  EXPECT_NEAR(resumed.args.at("queued_us").get<double>() * 1000,
              static_cast<double>(resumed.begin - wait.end), 0.5);
}

TEST_P(Timeline, HasAnArrowFromAJobToTheTaskThatAwaitsIt) {
  const auto pool = make_pool(1);
  const auto call = [&]() -> task<> {
    weft::future<> callee = pool->submit([] {}, {.name = "callee"});
    co_await callee;
  };
  pool->spawn(call(), {.name = "caller"}).get();
  EXPECT_THAT(saved_trace::now().arrow_names(),
              ElementsAre("post -> caller", "caller -> callee", StartsWith("callee -> tracing::")));
}

TEST_P(Timeline, ShowsAWaitThatHasNotEnded) {
  const auto pool = make_pool(1);
  pool->spawn(nap_in_library());
  dump_with(*pool, "waits for sleep");
  pool->submit([] {}).get();
  const shown_event wait = saved_trace::now().waits("sleep").at(0);
  EXPECT_EQ(wait.args.at("unfinished"), true);
  EXPECT_EQ(wait.args.at("coroutine"), "tracing::nap_in_library");
}

TEST_P(Timeline, FollowsATaskToAnotherExecutor) {
  weft::sync_wait(move_to(*make_pool(1)));
  const std::vector<shown_arrow> arrows = saved_trace::now().arrows();
  ASSERT_THAT(arrows, SizeIs(2));
  EXPECT_EQ(arrows[1].from.name, "tracing::move_to");
  EXPECT_EQ(arrows[1].to.name, "tracing::move_to");
  EXPECT_THAT(arrows[1].from.track, Not(StartsWith("pool")));
  EXPECT_EQ(arrows[1].to.track, "pool-thread-1");
}

TEST_P(Timeline, FollowsATaskBackHome) {
  const auto pool = make_pool(1);
  const auto there_and_back = [&]() -> task<> { co_await move_to(*pool); };
  weft::thread_pool home({.core_threads = 1, .name = "home"});
  stuck_job busy(*pool);  // So the awaiter suspends before its child ends.
  weft::future<> done = home.spawn(there_and_back());
  home.submit([] {}).get();
  busy.release();
  done.get();
  const shown_arrow last = saved_trace::now().arrows().back();
  EXPECT_EQ(last.from.track, "pool-thread-1");
  EXPECT_EQ(last.to.track, "home-thread-1");
}

TEST_P(Timeline, ShowsWhenAWorkerIsParked) {
  const weft::testing::thread_watch threads;
  const auto pool = make_pool(1);
  pool->submit([] {}).get();
  threads.wait_until_blocked();
  const saved_trace trace = saved_trace::now();
  const std::vector<shown_event> parks = trace.events("X", "parked");
  ASSERT_THAT(parks, Not(IsEmpty()));
  EXPECT_EQ(parks.back().track, "pool-thread-1");
  EXPECT_GE(parks.back().begin, trace.slices("job").at(0).end);
}

TEST_P(Timeline, CountsTheQueueAlsoWhileEveryWorkerIsStuck) {
  const weft::testing::thread_watch threads;
  const auto pool = make_pool(1);
  stuck_job stuck(*pool);
  for (int i = 0; i < 50; ++i) pool->execute([] {});
  EXPECT_EQ(saved_trace::now().counter("pool queue").back(), 50);
  stuck.release();
  threads.wait_until_blocked();
  EXPECT_EQ(saved_trace::now().counter("pool queue").back(), 0);
}

TEST_P(Timeline, LeavesOutForksThatAreNotStolen) {
  const auto forks = [](int count) -> task<> {
    const auto leaf = []() -> task<> { co_return; };
    for (int i = 0; i < count; ++i) co_await weft::when_all(leaf(), leaf());
  };
  make_pool(1)->spawn(forks(10), {.name = "forks"}).get();
  // A worker may end its turn at a fork, and that is a resumption.
  const saved_trace trace = saved_trace::now();
  EXPECT_THAT(trace.slices(), SizeIs(trace.arrows().size()));
  EXPECT_THAT(trace.slices("forks"), SizeIs(1));
}

TEST_P(Timeline, ShowsTheJobsOfAStrandAndTimedJobs) {
  {
    const auto pool = make_pool(1);
    weft::strand in_order(*pool);
    in_order.submit([] {}, {.name = "on a strand"}).get();
    pool->schedule_after(1ms, [] {}, {.name = "timed"}).get();
  }
  EXPECT_THAT(saved_trace::now().arrow_names(),
              ElementsAre("post -> on a strand", "post -> timed"));
}

TEST(StealingTimeline, ShowsAStealAndNamesTheStolenFork) {
  const traced on;
  gate stolen;
  const auto both = [&]() -> task<> {
    co_await weft::when_all(block_at(stolen), open_gate(stolen));
  };
  weft::work_stealing_pool({.threads = 2, .name = "cpu"}).spawn(both(), {.name = "both"}).get();
  const saved_trace trace = saved_trace::now();
  const std::string victim = trace.slices("both").at(0).track;
  const shown_event steal = trace.events("i", "steal").at(0);
  EXPECT_NE(steal.track, victim);
  EXPECT_EQ("cpu-thread-" + steal.args.at("from_worker").dump(), victim);
  EXPECT_EQ(trace.slices("tracing::open_gate").at(0).track, steal.track);
}

TEST(StealingTimeline, ALargeForkJoinTakesFewEvents) {
  const traced on;
  EXPECT_EQ(weft::work_stealing_pool({.threads = 2}).spawn(weft::testing::fib(22)).get(), 17711);
  const saved_trace trace = saved_trace::now();
  // Of 57,312 forks. Any other slice follows a steal, a park or a wake-up.
  EXPECT_LE(trace.slices().size(), trace.events("i", "steal").size() + trace.arrows().size() +
                                       trace.events("X", "parked").size());
}

TEST(StealingTimeline, CountsAWorkersOwnQueue) {
  const traced on;
  weft::work_stealing_pool pool({.threads = 1, .name = "cpu"});
  gate filled;
  gate seen;
  weft::future<> filling = pool.submit([&] {
    for (int i = 0; i < 7; ++i) pool.execute([] {});
    filled.open();
    seen.wait();
  });
  filled.wait();
  EXPECT_EQ(saved_trace::now().counter("cpu-thread-1 run queue").back(), 7);
  seen.open();
  filling.get();
}

TEST(LoopTimeline, NamesTheUsersCoroutineForAWaitInsideWeft) {
  const traced on;
  weft::test_executor().block_on(nap_in_library());
  const saved_trace trace = saved_trace::now();
  EXPECT_THAT(names_of(trace.slices()), Each("tracing::nap_in_library"));
  EXPECT_EQ(trace.slices().back().args.at("waited_for"), "sleep");
  EXPECT_EQ(trace.waits("sleep").at(0).args.at("coroutine"), "tracing::nap_in_library");
}

TEST(LoopTimeline, HasAnArrowToEachChildOfAScope) {
  const traced on;
  const auto body = [](weft::scope& children) -> task<> {
    children.spawn(nap());
    children.spawn(nap());
    co_return;
  };
  weft::test_executor executor;
  executor.spawn(weft::with_scope(body), {.name = "parent"});
  executor.run_until_idle();
  EXPECT_THAT(saved_trace::now().arrow_names(),
              ElementsAre("post -> parent", "parent -> tracing::nap", "parent -> tracing::nap"));
}

TEST(LoopTimeline, NestsAsDeepAsCallsDoUpToALimit) {
  const traced on;
  const auto nest = [](const auto& self, int depth) -> task<> {
    if (depth > 1) weft::sync_wait(self(self, depth - 1));
    co_return;
  };
  weft::sync_wait(nest(nest, 20));
  const std::vector<shown_event> slices = saved_trace::now().slices();
  ASSERT_THAT(slices, SizeIs(16));
  EXPECT_TRUE(std::ranges::is_sorted(slices, std::greater(), &shown_event::end));
}

TEST(LoopTimeline, KeepsExecutorsOfOneNameApart) {
  const traced on;
  weft::run_loop first({.name = "ui"});
  weft::run_loop second({.name = "ui"});
  first.execute([] {});
  second.execute([] {});
  EXPECT_THAT(names_of(saved_trace::now().events("C")),
              UnorderedElementsAre("ui queue", "ui queue #2"));
}

}  // namespace
}  // namespace tracing
