// How a strand and its base end.

#include <sched.h>

#include <cstdlib>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "fixtures.hpp"
#include "support/child.hpp"
#include "support/sample_tasks.hpp"

namespace weft::testing::pools::strand_lifetime_tests {
namespace {

using ::testing::ThrowsMessage;

/// Keeps `serial` busy until it is asked to stop.
future<> hold_until_stopped(executor& serial) {
  gate started;
  future<> held = serial.submit([&started](const std::stop_token& stop) {
    started.open();
    gate().wait(stop);
  });
  started.wait();
  return held;
}

using StrandLifetime = on_both_pools;
INSTANTIATE_TEST_SUITE_P(, StrandLifetime, both_pools(), ::testing::PrintToStringParamName());

TEST_P(StrandLifetime, ItsShutdownLeavesTheBaseAndOtherStrandsAlone) {
  const auto base = make_pool(2, "base");
  strand serial(*base);
  strand other(*base);
  future<> periodic = serial.schedule_at_fixed_rate(1h, 1h, [] {});
  future<> others = other.schedule_at_fixed_rate(1h, 1h, [] {});
  future<int> sleeping = serial.spawn(give_after(1ms, 7));
  serial.shutdown();
  EXPECT_THAT([&] { serial.execute([] {}); },
              ThrowsMessage<rejected_error>(HasSubstr("its strand is shut down")));
  EXPECT_TRUE(serial.await_termination(1h));
  EXPECT_THROW(periodic.get(), cancelled_error);
  EXPECT_EQ(sleeping.get(), 7);
  EXPECT_FALSE(others.is_ready());
  EXPECT_EQ(other.submit([] { return 1; }).get() + base->submit([] { return 2; }).get(), 3);
}

TEST_P(StrandLifetime, TheBasesShutdownReachesItAndWaitsForItsJobs) {
  const auto base = make_pool(2, "base");
  strand serial(*base);
  const strand idle(*base);
  event released;
  future<> waiting = serial.spawn(released.wait());
  future<> periodic = serial.schedule_at_fixed_rate(1h, 1h, [] {});
  base->shutdown();
  EXPECT_TRUE(idle.is_terminated());
  EXPECT_TRUE(strand(*base).is_terminated());
  EXPECT_THROW(serial.execute([] {}), rejected_error);
  EXPECT_THROW(periodic.get(), cancelled_error);
  EXPECT_FALSE(base->is_terminated());
  released.set();
  EXPECT_TRUE(base->await_termination(1h));
  EXPECT_TRUE(waiting.is_ready());
}

TEST_P(StrandLifetime, TheBasesShutdownNowStopsItAndReturnsItsJobs) {
  const auto base = make_pool(2, "base");
  strand serial(*base);
  future<> running = hold_until_stopped(serial);
  future<int> queued = serial.submit([] { return 7; }, {.name = "queued"});
  future<> delayed = serial.schedule_after(1h, [] {}, {.name = "delayed"});
  std::vector<job> unstarted = base->shutdown_now();
  EXPECT_TRUE(base->await_termination(1h));
  ASSERT_EQ(unstarted.size(), 2U);
  EXPECT_EQ(unstarted[1].name(), "delayed");
  unstarted[0]();
  EXPECT_EQ(queued.get(), 7);
  unstarted.clear();
  EXPECT_THROW(delayed.get(), cancelled_error);
}

TEST_P(StrandLifetime, TheBasesReportCountsItsUnfinishedJobs) {
  const auto base = make_pool(2, "base");
  strand serial(*base);
  event released;
  serial.spawn(shield(released.wait()), {.name = "stubborn"});
  serial.submit([] {}).get();
  const shutdown_report report = base->shutdown_within(0s);
  EXPECT_EQ(report.unfinished_count, 1);
  EXPECT_THAT(report.unfinished_tasks, HasSubstr("job 'stubborn' on a strand of 'base'"));
  released.set();
}

TEST_P(StrandLifetime, ItsDestructorStopsAndJoins) {
  const auto base = make_pool(2, "base");
  std::optional<strand> serial(std::in_place, *base);
  future<> waiting = serial->spawn(wait_for_ever());
  future<> delayed = serial->schedule_after(1h, [] {});
  future<> running = hold_until_stopped(*serial);
  future<int> queued = serial->submit([] { return 7; });
  serial.reset();
  ASSERT_TRUE(waiting.is_ready() && delayed.is_ready() && running.is_ready() && queued.is_ready());
  EXPECT_THROW(waiting.get(), cancelled_error);
  EXPECT_THROW(delayed.get(), cancelled_error);
  EXPECT_EQ(queued.get(), 7);
}

TEST_P(StrandLifetime, OnAThreadOfItsBaseItsDestructorDoesNotWait) {
  const auto base = make_pool(1, "base");
  const auto leave_work_behind = [&]() -> task<int> {
    future<int> queued = strand(*base).submit([] { return 7; });
    EXPECT_FALSE(queued.is_ready());
    co_return co_await queued;
  };
  EXPECT_EQ(base->submit(leave_work_behind).get(), 7);
}

TEST_P(StrandLifetime, ItsOwnJobMayHoldTheLastReference) {
  const auto base = make_pool(2, "base");
  auto serial = std::make_shared<strand>(*base);
  const std::weak_ptr<strand> watched = serial;
  gate released;
  future<> last = serial->submit([&released, serial] { released.wait(); });
  serial.reset();
  released.open();
  last.get();
  EXPECT_TRUE(watched.expired());
}

TEST_P(StrandLifetime, ADroppedJobOrOneElsewhereMayHoldTheLastReference) {
  auto base = make_pool(2, "base");
  const auto held_by_timer = [&] {
    const auto serial = std::make_shared<strand>(*base);
    return serial->schedule_at_fixed_rate(1h, 1h, [serial] {});
  };
  EXPECT_TRUE(held_by_timer().cancel());

  auto serial = std::make_shared<strand>(*base);
  strand& borrowed = *serial;
  event released;
  const auto hand_over = [&]() -> task<> {
    co_await released.wait();
    task<> call = run_blocking([last = std::move(serial)] {});
    co_await call;
  };
  future<> handing_over = borrowed.submit(hand_over);
  released.set();
  handing_over.get();

  future<> periodic = held_by_timer();
  base.reset();
  EXPECT_THROW(periodic.get(), cancelled_error);
}

TEST_P(StrandLifetime, ItMayOutliveItsBase) {
  auto base = make_pool(2, "base");
  strand serial(*base);
  future<> waiting = serial.spawn(wait_for_ever());
  future<> delayed = serial.schedule_after(1h, [] {});
  base.reset();
  EXPECT_THROW(waiting.get(), cancelled_error);
  EXPECT_THROW(delayed.get(), cancelled_error);
  EXPECT_THROW(serial.execute([] {}), rejected_error);
  EXPECT_THROW(serial.schedule_after(1s, [] {}), rejected_error);
  EXPECT_EQ(dump_tasks(serial), "executor 'base'\n");
}

TEST_P(StrandLifetime, StrandsAndTheirBaseMayEndAtOnce) {
  const captured_log log;
  const time_point start = now();
  for (int round = 0; round < 50; ++round) {
    auto base = make_pool(2, "base");
    std::deque<strand> strands;
    std::vector<future<>> jobs;
    for (int i = 0; i < 20; ++i) {
      jobs.push_back(strands.emplace_back(*base).spawn(wait_for_ever()));
      jobs.push_back(strands.back().schedule_at_fixed_rate(0s, 10us, [] {}));
    }
    {
      const std::jthread dumper([] { static_cast<void>(dump_tasks()); });
      const std::jthread ender([&] {
        for (; !strands.empty(); strands.pop_back()) EXPECT_GE(strands.back().now(), start);
      });
      base.reset();
    }
    for (future<>& each : jobs) EXPECT_THROW(each.get(), cancelled_error);
  }
}

TEST_P(StrandLifetime, AJobOfAStaticStrandMayExit) {
  expect_in_child(
      [this] {
        static const auto base = make_pool(2, "base");
        static strand serial(*base);
        serial.submit([] { std::exit(7); }).get();  // NOLINT(concurrency-mt-unsafe): the subject.
      },
      7);
}

TEST(StrandThreads, ABaseThatCannotStartAThreadIsRefused) {
  const captured_log log;
  const auto no_thread = [](const std::function<void()>& /*body*/) -> std::thread {
    throw std::runtime_error("no threads today");
  };
  thread_pool base({.thread_factory = no_thread});
  EXPECT_THAT([&] { const strand serial(base); },
              ThrowsMessage<std::runtime_error>(HasSubstr("no threads today")));
  base.shutdown();
  EXPECT_TRUE(base.is_terminated()) << "it still waits for the strand";
}

/// On a pool that gets a single thread, which times out as soon as it is idle.
int run_on_new_strand(int value) {
  gate running;
  bool has_started = false;
  const auto one_thread_ever = [&](std::function<void()> body) {
    if (std::exchange(has_started, true)) throw std::runtime_error("no more threads");
    std::thread started([&running, body = std::move(body)] {
      running.open();
      body();
    });
    running.wait();
    return started;
  };
  thread_pool base({.core_threads = 0, .keep_alive = 0s, .thread_factory = one_thread_ever});
  strand serial(base);
  return serial.submit([value] { return value; }).get();
}

TEST(StrandThreads, ANewStrandIsServedThoughTheLastThreadTimesOut) {
  const captured_log log;
  // On one CPU, the base's thread often preempts the strand's constructor.
  thread_pool pinned(
      {.core_threads = 1, .thread_factory = thread_options{.cpus = {::sched_getcpu()}}});
  for (int round = 0; round < 500; ++round) {
    EXPECT_EQ(pinned.submit([round] { return run_on_new_strand(round); }).get(), round);
  }
}

}  // namespace
}  // namespace weft::testing::pools::strand_lifetime_tests
