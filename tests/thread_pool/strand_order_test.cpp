// What a strand runs when.

#include <algorithm>
#include <atomic>
#include <deque>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "fixtures.hpp"
#include "support/process.hpp"
#include "support/sample_tasks.hpp"

namespace weft::testing::pools::strand_order_tests {
namespace {

using ::testing::ThrowsMessage;

using StrandOrder = on_both_pools;
INSTANTIATE_TEST_SUITE_P(, StrandOrder, both_pools(), ::testing::PrintToStringParamName());

TEST_P(StrandOrder, JobsRunOneAtATimeInTheOrderOfEachSubmitter) {
  const auto base = make_pool(4, "base");
  std::vector<std::vector<int>> seen(3);
  int total = 0;
  {
    strand serial(*base);
    std::vector<std::jthread> submitters;
    submitters.reserve(seen.size());
    for (std::vector<int>& own : seen) {
      submitters.emplace_back([&] {
        for (int i = 0; i < 5000; ++i) {
          serial.execute([&, i] {
            own.push_back(i);
            ++total;
          });
        }
      });
    }
  }
  EXPECT_EQ(total, 15'000);
  for (const std::vector<int>& own : seen) EXPECT_TRUE(std::ranges::is_sorted(own));
}

TEST_P(StrandOrder, ForksWakeUpsVisitorsAndInnerStrandsNeverOverlap) {
  const auto base = make_pool(4, "base");
  strand serial(*base);
  strand inner(serial);
  std::atomic<int> inside = 0;
  int pieces = 0;
  const auto piece = [&](int /*index*/ = 0) {
    EXPECT_EQ(++inside, 1);
    std::this_thread::yield();
    ++pieces;
    --inside;
  };
  const auto visit = [&](executor& where) -> task<> {
    co_await where.schedule();
    piece();
    co_await parallel_for(0, 10, piece);
    co_await sleep_for(10us);
    piece();
    co_await base->run([] {});
    piece();
    co_await base->schedule();
    co_await where.schedule();
    piece();
  };
  std::vector<future<>> visitors;
  for (int i = 0; i < 50; ++i) {
    visitors.push_back(base->spawn(visit(serial)));
    visitors.push_back(base->spawn(visit(inner)));
  }
  for (future<>& each : visitors) each.get();
  EXPECT_EQ(pieces, 1400);
}

TEST_P(StrandOrder, TwoStrandsRunAtOnce) {
  const auto base = make_pool(2, "base");
  strand first(*base);
  strand second(*base);
  gate both(2);
  const auto meet = [&] {
    both.open();
    both.wait();
    return std::this_thread::get_id();
  };
  future<std::thread::id> one = first.submit(meet);
  future<std::thread::id> other = second.submit(meet);
  EXPECT_NE(one.get(), other.get());
}

TEST_P(StrandOrder, ABusyStrandStarvesNeitherItsBaseNorItsOwnJobs) {
  const auto base = make_pool(1, "base");
  strand serial(*base);
  bool done = false;
  channel<int> always_ready(1);
  const auto spin = [&]() -> task<> {
    while (!done) {
      co_await always_ready.send(1);
      co_await always_ready.receive();
    }
  };
  future<> spinning = serial.submit(spin);
  EXPECT_EQ(serial.spawn(fib(12)).get(), 144);
  EXPECT_EQ(base->spawn(give_after(1us, 7)).get(), 7);
  serial.execute([&] { done = true; });
  spinning.get();
}

TEST_P(StrandOrder, WorkOfTheBaseWaitsForOneLongJobAndNotForARunOfThem) {
  const auto base = make_pool(1, "base");
  strand serial(*base);
  int long_jobs = 0;
  future<int> overtook;
  const auto long_job = [&] {
    if (++long_jobs == 1) overtook = base->submit([&] { return long_jobs; });
    const time_point end_of_slice = now() + 200us;
    while (now() < end_of_slice) {
    }
  };
  const auto queue_all = [&] {
    for (int i = 0; i < 2000; ++i) serial.execute([] {});  // These raise a worker's budget.
    for (int i = 0; i < 30; ++i) serial.execute(long_job);
    return serial.submit([] {});
  };
  serial.submit(queue_all).get().get();
  EXPECT_LE(overtook.get(), 2);
}

TEST_P(StrandOrder, AHundredThousandNeedNoThread) {
  const auto base = make_pool(2, "base");
  base->submit([] {}).get();
  std::atomic<int> ran = 0;
  {
    std::deque<strand> strands;
    for (int i = 0; i < 100'000; ++i) strands.emplace_back(*base).execute([&] { ++ran; });
    EXPECT_LT(thread_count(), 8);
  }
  EXPECT_EQ(ran, 100'000);
}

TEST_P(StrandOrder, ErrorsGoToTheBaseAndCountsStayWithTheStrand) {
  const auto base = make_pool(2, "base");
  strand serial(*base);
  serial.execute([] { throw std::runtime_error("lost"); });
  serial.submit([] {}).get();
  EXPECT_THAT(errors.lines(), ElementsAre("lost"));
  EXPECT_EQ(serial.stats().completed_task_count, 2);
  EXPECT_EQ(serial.stats().failed_count, 1);
  EXPECT_EQ(base->stats().task_count, 0);
}

TEST_P(StrandOrder, BlockingOnItsOwnJobIsRefused) {
  const auto base = make_pool(4, "base");
  strand serial(*base);
  strand inner(serial);
  const auto refused = ThrowsMessage<std::logic_error>(HasSubstr(
      GetParam() == pool_kind::work_stealing ? "would block a worker" : "holds up the strand"));
  const auto blocks = [&] {
    EXPECT_THAT([&] { serial.submit([] {}).get(); }, refused);
    EXPECT_THAT([&] { inner.submit([] {}).get(); }, refused);
    EXPECT_THAT([&] { sync_wait(serial.submit([] {})); }, refused);
    EXPECT_THAT([&] { sync_wait(serial.run([] {})); }, refused);
  };
  serial.submit(blocks).get();
}

TEST(StrandBlocking, TheOnlyThreadOfItsBaseIsRefused) {
  thread_pool base({.core_threads = 1});
  strand serial(base);
  EXPECT_THAT([&] { base.submit([&] { serial.submit([] {}).get(); }).get(); },
              ThrowsMessage<std::logic_error>(HasSubstr("the only thread")));
  test_executor loop;
  strand on_loop(loop);
  EXPECT_THAT([&] { on_loop.submit([] {}).get(); },
              ThrowsMessage<std::logic_error>(HasSubstr("nothing runs the test_executor")));
}

TEST(StrandInVirtualTime, OthersRunAcrossASuspension) {
  test_executor loop;
  strand serial(loop);
  const time_point start = loop.now();
  std::string order;
  const auto two_pieces = [&](char letter) -> task<> {
    order += letter;
    co_await sleep_for(24h);  // Time that any outside work would be given for real.
    order += letter;
  };
  const auto visit = [&]() -> task<> {
    co_await serial.schedule();
    co_await two_pieces('c');
  };
  const auto all = [&]() -> task<> {
    co_await when_all(serial.spawn(two_pieces('a')), serial.spawn(two_pieces('b')), visit());
    serial.schedule_after(24h, [&] { order += 'd'; });
    serial.shutdown();
    co_await serial.terminated();
  };
  loop.block_on(all());
  EXPECT_EQ(order, "abcabcd");
  EXPECT_EQ(loop.now() - start, 48h);
}

TEST(StrandInVirtualTime, ADeadlockIsSeenAndDumped) {
  test_executor loop;
  strand serial(loop);
  event never;
  EXPECT_THAT([&] { loop.block_on(serial.spawn(never.wait(), {.name = "stuck"})); },
              ThrowsMessage<deadlock_error>(HasSubstr("job 'stuck' on a strand of 'test'")));
}

TEST(StrandStall, IsReportedWithTheNameOfTheJob) {
  const captured_log log;
  work_stealing_pool base({.threads = 1, .stall_threshold = 1ms});
  strand serial(base);
  const auto stall = [&] {
    for (std::size_t count = 1;; ++count) {
      if (log.wait_for(count).at(count - 1).find("job 'slow'") != std::string::npos) return;
    }
  };
  serial.submit(stall, {.name = "slow"}).get();
  EXPECT_GT(base.stats().stall_count, 0);
}

}  // namespace
}  // namespace weft::testing::pools::strand_order_tests
