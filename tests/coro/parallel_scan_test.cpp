#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <random>
#include <ranges>
#include <span>
#include <stdexcept>
#include <vector>

#include <weft/coro/parallel_scan.hpp>

#include "fixtures.hpp"
#include "support/gate.hpp"

namespace weft::testing::scan_tests {
namespace {

using ParallelScan = virtual_time;
using numbers = std::vector<std::uint64_t>;
/// One type for most tests, so that the scan is compiled once for them.
using operation = std::function<std::uint64_t(std::uint64_t, std::uint64_t)>;

/// Composes two maps `x -> ax + b`, each packed as `a` above `b`. That does not commute.
std::uint64_t compose(std::uint64_t first, std::uint64_t second) {
  const std::uint64_t a = second >> 32U;
  return (((first >> 32U) * a) << 32U) | static_cast<std::uint32_t>((first * a) + second);
}

numbers random_maps(std::size_t size) {
  std::mt19937_64 random(size);
  numbers maps(size);
  // An even factor would make the total forget how it began.
  for (std::uint64_t& map : maps) map = random() | (std::uint64_t{1} << 32U);
  return maps;
}

numbers inclusive_scan_of(numbers maps) {
  std::inclusive_scan(maps.begin(), maps.end(), maps.begin(), compose);
  return maps;
}

task<> expect_standard_scans(std::size_t size) {
  const operation combine = compose;
  const numbers input = random_maps(size);
  numbers output(size);
  co_await parallel_scan(input, output, combine);
  EXPECT_EQ(output, inclusive_scan_of(input));
  output = input;
  co_await parallel_scan(output, output, combine);
  EXPECT_EQ(output, inclusive_scan_of(input));

  constexpr std::uint64_t init = 0x3'0000'0005;
  numbers expected(size);
  std::exclusive_scan(input.begin(), input.end(), expected.begin(), init, compose);
  output = input;
  const std::uint64_t total = co_await parallel_scan(output, output, init, combine);
  EXPECT_EQ(output, expected);
  EXPECT_EQ(total, std::accumulate(input.begin(), input.end(), init, compose));
}

TEST_F(ParallelScan, AgreesWithTheStandardScansInPlaceOrNot) {
  on_every_executor([]() -> task<> {
    std::minstd_rand random(1);
    for (std::size_t round = 0; round < 30; ++round) {
      co_await expect_standard_scans(round < 8 ? round : random() % (4U << (random() % 13)));
    }
  });
}

TEST_F(ParallelScan, KeepsItsOrderWhenASecondThreadSumsUpTheBack) {
  const auto meet_on = [](executor&& pool) {
    const numbers input = random_maps(1000);
    numbers output(input.size());
    gate back_begun;
    // The front cannot get past its second element until another thread has taken a block.
    const auto meet = [&](const std::uint64_t& map) {
      if (&map == &input[1]) back_begun.wait();
      if (&map == &input[500]) back_begun.open();
      return map;
    };
    pool.spawn(parallel_scan(input, output, compose, meet)).get();
    EXPECT_EQ(output, inclusive_scan_of(input));
  };
  meet_on(work_stealing_pool({.threads = 2}));
  meet_on(thread_pool({.core_threads = 2}));
}

TEST_F(ParallelScan, OneThreadCombinesEachElementOnce) {
  numbers values(1000);
  int calls = 0;
  const operation count = [&](std::uint64_t, std::uint64_t) { return ++calls; };
  loop.block_on(parallel_scan(values, values, count));
  EXPECT_EQ(calls, 999);
}

TEST_F(ParallelScan, TakesIteratorsAndLeavesTheRestOfTheOutput) {
  const std::array input{1, 2, 3};
  std::array output{9, 9, 9, 9};
  loop.block_on(parallel_scan(input.begin(), input.end(), output.begin()));
  EXPECT_THAT(output, ElementsAre(1, 3, 6, 9));
  EXPECT_EQ(loop.block_on(parallel_scan(input.begin(), input.end(), output.begin(), 10)), 16);
  EXPECT_THAT(output, ElementsAre(10, 11, 13, 9));
}

TEST_F(ParallelScan, TotalsHaveTheTypeOfTheOutput) {
  const std::vector<std::uint8_t> bytes(3, 200);
  numbers sums(3);
  loop.block_on(parallel_scan(bytes, sums));
  EXPECT_THAT(sums, ElementsAre(200, 400, 600));
  std::vector halves(3, 0.5);
  EXPECT_EQ(loop.block_on(parallel_scan(halves, halves, 0)), 1.5);
}

TEST_F(ParallelScan, ProjectsMoveOnlyElementsOfATemporaryRange) {
  on_every_executor([]() -> task<> {
    std::vector<std::unique_ptr<std::string>> words;
    std::vector<std::string> expected;
    std::string text;
    for (int i = 0; i < 200; ++i) {
      words.push_back(std::make_unique<std::string>(std::to_string(i)));
      expected.push_back(text += *words.back());
    }
    std::vector<std::string> prefixes(words.size());
    const auto open = [](const std::unique_ptr<std::string>& word) { return *word; };
    task<> scanning = parallel_scan(std::move(words), std::span(prefixes), std::plus(), open);
    co_await scanning;
    EXPECT_EQ(prefixes, expected);
  });
}

TEST_F(ParallelScan, RefusesAnOutputThatIsTooShort) {
  const numbers input(3, 1);
  numbers output(2);
  const operation combine = compose;
  EXPECT_THAT([&] { loop.block_on(parallel_scan(input, output, combine)); },
              ::testing::ThrowsMessage<std::invalid_argument>(
                  HasSubstr("has 2 elements, but its input has 3")));
  EXPECT_THAT(output, Each(0));
}

/// A scan too long to end, with an output that each thread keeps for itself.
task<> endless_scan(operation combine) {
  const auto positions = [] { return std::views::iota(0, std::numeric_limits<int>::max()); };
  const auto scratch = [](int) -> std::uint64_t& {
    thread_local std::uint64_t place = 0;
    return place;
  };
  return parallel_scan(positions(), positions() | std::views::transform(scratch), combine);
}

TEST_F(ParallelScan, AnExceptionOrACancellationStopsIt) {
  on_every_executor([]() -> task<> {
    std::atomic<int> calls = 0;
    const operation fail = [&](std::uint64_t, std::uint64_t) {
      if (++calls == 1000) throw std::runtime_error("broken");
      return 0;
    };
    const std::string failed = co_await outcome_of(endless_scan(fail));
    EXPECT_EQ(failed, "broken");

    const std::stop_source source;
    const operation stop = [&](std::uint64_t, std::uint64_t) { return source.request_stop(); };
    const std::string stopped =
        co_await outcome_of(with_stop_token(endless_scan(stop), source.get_token()));
    EXPECT_EQ(stopped, "cancelled");
  });
}

TEST_F(ParallelScan, LetsATimerRun) {
  on_every_real_executor([]() -> task<> {
    const operation combine = compose;
    const std::string outcome = co_await outcome_of(with_timeout(endless_scan(combine), 1ms));
    EXPECT_EQ(outcome, "timed out");
  });
}

TEST_F(ParallelScan, LetsOtherJobsRunAndShowsInTheTaskDump) {
  run([&]() -> task<> {
    const operation combine = compose;
    const job_options options{.name = "scan"};
    future<> scanning = loop.spawn(endless_scan(combine), options);
    for (int turn = 0; turn < 10; ++turn) co_await yield();
    const std::string dump = dump_tasks(loop);
    EXPECT_THAT(dump, HasSubstr("job 'scan' on 'test'"));
    scanning.cancel();
    co_await scanning.ready();
    EXPECT_THROW(scanning.get(), cancelled_error);
  });
}

}  // namespace
}  // namespace weft::testing::scan_tests
