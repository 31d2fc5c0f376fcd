#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <limits>
#include <list>
#include <memory>
#include <ranges>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <vector>

#include "fixtures.hpp"
#include "support/gate.hpp"

namespace weft::testing::loop_tests {
namespace {

using ParallelFor = virtual_time;
using ParallelReduce = virtual_time;
using ForEach = virtual_time;

constexpr std::int64_t endless = std::numeric_limits<std::int64_t>::max();

TEST_F(ParallelFor, VisitsEachIndexIteratorAndElementOnce) {
  on_every_executor([]() -> task<> {
    std::vector<int> visits(10'000);
    const auto visit = [](int& count) { ++count; };
    co_await parallel_for(0, visits.size(), [&](std::size_t i) { ++visits[i]; });
    co_await parallel_for(visits.begin(), visits.end(), visit);
    co_await parallel_for(visits, visit);
    EXPECT_EQ(std::ranges::count(visits, 3), 10'000);
  });
}

TEST_F(ParallelFor, LetsCoroutineBodiesWaitSideBySide) {
  std::vector<int> values(100);
  loop.block_on(
      parallel_for(values, [](int& value) -> task<> { value = co_await give_after(1s, 7); }));
  EXPECT_EQ(std::ranges::count(values, 7), 100);
  EXPECT_EQ(elapsed(), 1s);
}

TEST_F(ParallelFor, KeepsAnIndexAliveForABodyThatTakesItByReference) {
  int sum = 0;
  loop.block_on(parallel_for(0, 10, [&](const int& i) -> task<> {
    co_await sleep_for(1s);
    sum += i;
  }));
  EXPECT_EQ(sum, 45);
}

TEST_F(ParallelFor, HandlesEmptyBackwardAndExtremeBounds) {
  const auto visited = [&](auto first, auto last) {
    std::vector<std::int64_t> indices;
    loop.block_on(parallel_for(first, last, [&](std::int64_t i) { indices.push_back(i); }));
    return indices;
  };
  EXPECT_THAT(visited(3, 3), IsEmpty());
  EXPECT_THAT(visited(3, -3), IsEmpty());
  EXPECT_THAT(visited(-1, 1), ElementsAre(-1, 0));
  EXPECT_THAT(visited(endless - 1, endless), ElementsAre(endless - 1));
  EXPECT_THROW(visited(-1, 1U), std::invalid_argument);
}

TEST_F(ParallelFor, RunsTwoStepsOnTwoThreadsAtOnce) {
  const auto meet_on = [](executor&& pool) {
    gate both(2);
    const auto meet = [&](int) {
      both.open();
      both.wait();
    };
    return pool.spawn(outcome_of(parallel_for(0, 2, meet))).get();
  };
  EXPECT_EQ(meet_on(work_stealing_pool({.threads = 2})), "done");
  EXPECT_EQ(meet_on(thread_pool({.core_threads = 2})), "done");
}

TEST_F(ParallelFor, AnExceptionStopsAnEndlessLoop) {
  on_every_executor([]() -> task<> {
    std::atomic<int> calls = 0;
    const auto plain = [&](std::int64_t) {
      if (++calls == 100) throw std::runtime_error("hundredth");
    };
    const std::string first = co_await outcome_of(parallel_for(0, endless, plain));
    EXPECT_EQ(first, "hundredth");

    calls = 0;
    const auto coroutine = [&](std::int64_t i) -> task<> { co_return plain(i); };
    const std::string second = co_await outcome_of(parallel_for(0, endless, coroutine));
    EXPECT_EQ(second, "hundredth");
  });
}

TEST_F(ParallelFor, ACancellationStopsAnEndlessLoop) {
  on_every_executor([]() -> task<> {
    const std::stop_source source;
    const auto stop = [&](std::int64_t) { source.request_stop(); };
    const std::string outcome =
        co_await outcome_of(with_stop_token(parallel_for(0, endless, stop), source.get_token()));
    EXPECT_EQ(outcome, "cancelled");
  });
}

TEST_F(ParallelFor, CoversEachIndexOnceWithSubRanges) {
  on_every_executor([]() -> task<> {
    std::vector<int> visits(100'003);
    const auto by_iterators = [](auto from, auto to) {
      EXPECT_LT(from, to);
      while (from != to) ++*from++;
    };
    const auto by_indices = [&](int from, int to) {
      by_iterators(visits.begin() + (from + 3), visits.begin() + (to + 3));
    };
    // Later runs go by the history of the earlier ones.
    for (int run = 0; run < 3; ++run) {
      co_await parallel_for(-3, 100'000, by_indices);
      co_await parallel_for(visits.begin(), visits.end(), by_iterators);
      co_await parallel_for(visits, by_iterators);
      co_await parallel_for(5, 5, by_indices);
    }
    EXPECT_EQ(std::ranges::count(visits, 9), std::ssize(visits));
  });
}

TEST_F(ParallelFor, GivesSingleElementsToABodyThatTakesEither) {
  std::size_t arguments = 0;
  loop.block_on(parallel_for(0, 100, [&](auto... given) { arguments += sizeof...(given); }));
  EXPECT_EQ(arguments, 100);
}

TEST_F(ParallelFor, ABodyThatChangesItselfKeepsItsState) {
  int last = 0;
  loop.block_on(parallel_for(0, 5000, [&last, calls = 0](int) mutable { last = ++calls; }));
  EXPECT_EQ(last, 5000);
}

TEST_F(ParallelFor, SubRangesGrowEvenIfEachCallIsCostly) {
  int longest = 0;
  const auto costly = [&](int from, int to) {
    longest = std::max(longest, to - from);
    // Spinning keeps the calls alike, where a sleep could be late each time but the first.
    const time_point end = std::chrono::steady_clock::now() + 100us;
    while (std::chrono::steady_clock::now() < end) {
    }
  };
  loop.block_on(parallel_for(0, 10'000, costly));
  EXPECT_GT(longest, 100);
}

TEST_F(ParallelFor, AnExceptionOrACancellationStopsAnEndlessLoopOfSubRanges) {
  on_every_executor([]() -> task<> {
    const auto fail = [](std::int64_t, std::int64_t) { throw std::runtime_error("thrown"); };
    const std::string failed = co_await outcome_of(parallel_for(0, endless, fail));
    EXPECT_EQ(failed, "thrown");

    const std::stop_source source;
    const auto stop = [&](std::int64_t, std::int64_t) { source.request_stop(); };
    const std::string stopped =
        co_await outcome_of(with_stop_token(parallel_for(0, endless, stop), source.get_token()));
    EXPECT_EQ(stopped, "cancelled");
  });
}

TEST_F(ParallelFor, ALoopThatUsedToBeShortNoticesThatItsStepsAreCostly) {
  // The history is given, since real runs are not short if the thread loses its CPU.
  weft::detail::loop_history history;
  history.record(100'000, true);
  const auto run_chunks = [&]() -> task<> {
    using weft::detail::auto_partitioner;
    auto_partitioner partitioner(200, auto_partitioner::body::of_ranges, history);
    for (std::uint64_t left = 200; left > 195; --left) {
      EXPECT_EQ(partitioner.begin_chunk(left), 1U);
      std::this_thread::sleep_for(100us);  // The step.
      EXPECT_EQ(partitioner.next_stride(1), 0U);
      partitioner.end_chunk(1);
    }
    co_return;
  };
  loop.block_on(run_chunks());
  EXPECT_EQ(history.fitting(), 1U);
}

TEST_F(ParallelFor, SplitsOnAThreadPoolBeforeItHasSeenACostlyStep) {
  constexpr int threads = 4;
  constexpr int steps_each = 256;
  gate all(threads);
  const auto meet_at_the_end = [&](int i) {
    if (i % steps_each != steps_each - 1) return;
    all.open();
    all.wait();
  };
  thread_pool pool({.core_threads = threads});
  EXPECT_EQ(pool.spawn(outcome_of(parallel_for(0, threads * steps_each, meet_at_the_end))).get(),
            "done");
}

TEST_F(ParallelReduce, ABodyMayReturnAViewOfItsCaptures) {
  const auto letter = [letters = std::array{'a', 'z', 'c'}](int i) { return &letters[i % 3]; };
  char largest = 0;
  const auto note_larger = [&](const char* left, const char* right) {
    const char* const larger = *left < *right ? right : left;
    largest = *larger;
    return larger;
  };
  loop.block_on(parallel_reduce(0, 1000, static_cast<const char*>("b"), letter, note_larger));
  EXPECT_EQ(largest, 'z');
}

TEST(LoopHistory, FallsAtOnceAndRisesByDoubling) {
  detail::loop_history history;
  const auto after = [&](std::uint64_t measured, bool may_rise) {
    history.record(measured, may_rise);
    return history.fitting();
  };
  EXPECT_EQ(after(1000, false), 1000);
  EXPECT_EQ(after(900, true), 1000);
  EXPECT_EQ(after(10, false), 10);
  EXPECT_EQ(after(1000, false), 10);
  EXPECT_EQ(after(1000, true), 20);
}

TEST_F(ParallelReduce, CombinesSubRangesInOrder) {
  on_every_executor([]() -> task<> {
    std::string text;
    for (int i = 0; i < 20'000; ++i) text += std::to_string(i);
    const auto copy = [](auto from, auto to) { return std::string(from, to); };
    const std::string init = "init";
    const std::string joined = co_await parallel_reduce(text, init, copy, std::plus());
    EXPECT_EQ(joined, init + text);
  });
}

TEST_F(ParallelReduce, CombinesInOrderAndUsesInitOnce) {
  on_every_executor([]() -> task<> {
    const auto plain = [](int i) { return std::to_string(i) + ","; };
    const auto coroutine = [&](int i) -> task<std::string> {
      if (i % 3 == 0) co_await yield();
      co_return plain(i);
    };
    const std::string init = "init,";
    std::string expected = init;
    for (int i = 0; i < 1000; ++i) expected += plain(i);

    const std::string by_index = co_await parallel_reduce(0, 1000, init, plain, std::plus());
    EXPECT_EQ(by_index, expected);
    const std::string by_range =
        co_await parallel_reduce(std::views::iota(0, 1000), init, coroutine, std::plus());
    EXPECT_EQ(by_range, expected);
    const std::string of_nothing = co_await parallel_reduce(0, 0, init, plain, std::plus());
    EXPECT_EQ(of_nothing, init);
  });
}

template <class I>
task<> expect_indices_in_order(I first, I last) {
  const auto plain = [](I i) { return std::to_string(i) + ","; };
  const auto coroutine = [&](I i) -> task<std::string> { co_return plain(i); };
  const std::string init;
  std::string expected;
  for (I i = first; i < last; ++i) expected += plain(i);

  const std::string from_plain = co_await parallel_reduce(first, last, init, plain, std::plus());
  EXPECT_EQ(from_plain, expected);
  const std::string from_tasks =
      co_await parallel_reduce(first, last, init, coroutine, std::plus());
  EXPECT_EQ(from_tasks, expected);
}

TEST_F(ParallelReduce, KeepsItsOrderAcrossZeroAndAtTheEndsOfTheIndexType) {
  on_every_executor([]() -> task<> {
    constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
    constexpr std::uint64_t highest = std::numeric_limits<std::uint64_t>::max();
    // Zero falls at the start, inside and at the end of a stride.
    for (int first = -40; first < 0; ++first) co_await expect_indices_in_order(first, first + 40);
    co_await expect_indices_in_order(-3000, 2000);
    co_await expect_indices_in_order<std::int8_t>(-128, 127);
    co_await expect_indices_in_order(lowest, lowest + 100);
    co_await expect_indices_in_order((highest / 2) - 100, (highest / 2) + 100);
    co_await expect_indices_in_order(highest - 100, highest);
  });
}

TEST_F(ParallelReduce, TakesAMoveOnlyTotalAndOwnsATemporaryRange) {
  using total = std::unique_ptr<int>;
  auto sum = parallel_reduce(
      std::vector(100, 2), std::make_unique<int>(1), [](int n) { return std::make_unique<int>(n); },
      [](total left, total right) { return std::make_unique<int>(*left + *right); });
  EXPECT_EQ(*loop.block_on(sum), 201);
}

TEST_F(ForEach, KeepsExactlyItsLimitUnderWay) {
  int under_way = 0;
  int most = 0;
  const auto visit = [&](int) -> task<> {
    most = std::max(most, ++under_way);
    co_await sleep_for(1s);
    --under_way;
  };
  loop.block_on(for_each(std::views::iota(0, 12), 3, visit));
  EXPECT_EQ(most, 3);
  EXPECT_EQ(elapsed(), 4s);
}

TEST_F(ForEach, GivesTheElementsOfANamedRangeByReference) {
  on_every_executor([]() -> task<> {
    std::list<int> values(200, 1);
    co_await for_each(values, 4, [](int& value) { ++value; });
    EXPECT_EQ(std::ranges::count(values, 2), 200);
  });
}

TEST_F(ForEach, CopiesTheElementsOfASinglePassRange) {
  std::istringstream words("a b c");
  std::string seen;
  const auto visit = [&](const std::string& word) -> task<> {
    co_await sleep_for(1s);
    seen += word;
  };
  loop.block_on(for_each(std::views::istream<std::string>(words), 3, visit));
  EXPECT_EQ(seen, "abc");
}

TEST_F(ForEach, AnExceptionStartsNoMoreCallsAndCancelsTheRest) {
  int started = 0;
  const auto visit = [&](int i) {
    ++started;
    return i == 1 ? fail_after(1s, "second") : wait_for_ever();
  };
  EXPECT_EQ(loop.block_on(outcome_of(for_each(std::views::iota(0), 3, visit))), "second");
  EXPECT_EQ(started, 3);
}

TEST_F(ForEach, AnExceptionTakesNoFurtherElement) {
  std::istringstream numbers("1 2 3 4");
  const auto visit = [](int) { return fail_after(1s, "first"); };
  EXPECT_EQ(loop.block_on(outcome_of(for_each(std::views::istream<int>(numbers), 1, visit))),
            "first");
  int next = 0;
  numbers >> next;
  EXPECT_EQ(next, 3);  // The second was read while the loop waited for a place.
}

TEST_F(ForEach, RefusesALimitBelowOne) {
  EXPECT_THROW(static_cast<void>(for_each(std::views::iota(0, 1), 0, [](int) {})),
               std::invalid_argument);
}

}  // namespace
}  // namespace weft::testing::loop_tests
