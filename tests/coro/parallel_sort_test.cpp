#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <random>
#include <span>
#include <stdexcept>
#include <vector>

#include <weft/coro/parallel_sort.hpp>

#include "fixtures.hpp"
#include "support/gate.hpp"

namespace weft::testing::sort_tests {
namespace {

using ParallelSort = virtual_time;
using keys = std::vector<int>;
/// One type for most tests, so that the sort is compiled once for them.
using comparator = std::function<bool(int, int)>;

task<> sort_by(keys& values, comparator less) { return parallel_sort(values, less); }

keys make_keys(int size, const std::function<int(int)>& key_at) {
  keys made(size);
  for (int i = 0; i < size; ++i) made[i] = key_at(i);
  return made;
}

keys shuffled(int size) {
  keys made = make_keys(size, std::identity());
  std::ranges::shuffle(made, std::minstd_rand());
  return made;
}

keys sorted(keys values) {
  std::ranges::sort(values);
  return values;
}

/// McIlroy's adversary, which makes up the keys of the items 0 to `size - 1` as they are compared.
/// An item without a key is above all others, and the likely pivot is given the lowest that is
/// left.
class adversary {
 public:
  // The first three zigzag, or it would simply claim that the items are in order.
  explicit adversary(int size) : keys_(size, undecided) {
    for (const int item : {1, 0, 2}) keys_[item] = next_key_++;
  }

  bool operator()(int a, int b) {
    if (keys_[a] == undecided && keys_[b] == undecided) keys_[a == pivot_ ? a : b] = next_key_++;
    if (keys_[a] == undecided) {
      pivot_ = a;
    } else if (keys_[b] == undecided) {
      pivot_ = b;
    }
    return keys_[a] < keys_[b];
  }

  [[nodiscard]] const keys& decided() const { return keys_; }

 private:
  static constexpr int undecided = std::numeric_limits<int>::max();

  keys keys_;
  int next_key_ = 0;
  int pivot_ = 0;
};

/// Keys on which every pivot is bad.
keys worst_keys(int size) {
  adversary opponent(size);
  keys items = make_keys(size, std::identity());
  sync_wait(sort_by(items, std::ref(opponent)));
  return opponent.decided();
}

double comparisons_per_key(keys values) {
  double count = 0;
  sync_wait(sort_by(values, [&](int a, int b) {
    ++count;
    return a < b;
  }));
  EXPECT_TRUE(std::ranges::is_sorted(values));
  return count / static_cast<double>(values.size());
}

TEST_F(ParallelSort, AgreesWithTheStandardSortOnRandomInput) {
  on_every_executor([]() -> task<> {
    std::minstd_rand random(1);
    for (int round = 0; round < 60; ++round) {
      const int size = round < 20 ? round : static_cast<int>(random() % (2U << (random() % 12)));
      const auto distinct = 1U << (random() % 14);
      keys values = make_keys(size, [&](int) { return static_cast<int>(random() % distinct); });
      const keys expected = sorted(values);
      co_await parallel_sort(values);
      EXPECT_EQ(values, expected) << "in round " << round;
    }
  });
}

TEST_F(ParallelSort, FindsOnePairOutOfOrderWhereverItIs) {
  const keys expected = make_keys(322, std::identity());
  for (const bool reversed : {false, true}) {
    for (const int at : {0, 1, 63, 64, 65, 127, 128, 256, 257, 319, 320}) {
      keys values = expected;
      if (reversed) std::ranges::reverse(values);
      std::swap(values[at], values[at + 1]);
      loop.block_on(parallel_sort(values));
      EXPECT_EQ(values, expected) << "at " << at;
    }
  }
}

TEST_F(ParallelSort, TakesIteratorsAComparatorAndAProjection) {
  struct record {
    int key;
  };
  std::deque<record> records;
  for (const int key : shuffled(1000)) records.push_back({key});
  const int first_key = records.front().key;
  loop.block_on(parallel_sort(records.begin() + 1, records.end(), std::greater(), &record::key));
  EXPECT_EQ(records.front().key, first_key);
  EXPECT_TRUE(
      std::ranges::is_sorted(records.begin() + 1, records.end(), std::greater(), &record::key));
}

TEST_F(ParallelSort, OwnsATemporaryViewAndComparator) {
  keys values{3, 2, 1, 0};
  task<> sorting = parallel_sort(
      std::span(values).first(3),
      [sign = std::make_shared<int>(1)](int a, int b) { return *sign * a < *sign * b; });
  loop.block_on(sorting);
  EXPECT_THAT(values, ElementsAre(1, 2, 3, 0));
}

TEST_F(ParallelSort, LeavesEqualKeysInTheSameOrderOnEveryExecutor) {
  const comparator by_tens = [](int a, int b) { return a / 10 < b / 10; };
  keys expected = shuffled(5000);
  loop.block_on(sort_by(expected, by_tens));
  on_every_real_executor([&]() -> task<> {
    keys values = shuffled(5000);
    co_await sort_by(values, by_tens);
    EXPECT_EQ(values, expected);
  });
}

TEST_F(ParallelSort, ComparesOnTwoThreadsAtOnce) {
  // Two keys of the same end are compared only after a partition has split the ends apart.
  const auto meet_on = [](executor&& pool) {
    keys values = shuffled(20'000);
    gate both(2);
    std::atomic<bool> low_came = false;
    std::atomic<bool> high_came = false;
    const auto meet = [&](int a, int b) {
      const bool low = std::max(a, b) < 10 && !low_came.exchange(true);
      const bool high = std::min(a, b) >= 19'990 && !high_came.exchange(true);
      if (low || high) {
        both.open();
        both.wait();
      }
      return a < b;
    };
    pool.spawn(sort_by(values, meet)).get();
    return std::ranges::is_sorted(values);
  };
  EXPECT_TRUE(meet_on(work_stealing_pool({.threads = 2})));
  EXPECT_TRUE(meet_on(thread_pool({.core_threads = 2})));
}

TEST_F(ParallelSort, NoPatternTakesManyMoreComparisonsThanRandomKeys) {
  constexpr int size = 1 << 13;
  const auto cost_of = [](const std::function<int(int)>& key_at) {
    return comparisons_per_key(make_keys(size, key_at));
  };
  constexpr double limit = 1.4 * 13;
  EXPECT_LT(comparisons_per_key(shuffled(size)), limit);
  EXPECT_LT(cost_of([](int i) { return std::min(i, size - i); }), limit) << "organ pipe";
  EXPECT_LT(cost_of([](int i) { return (i + 1) % size; }), limit) << "rotated";
  EXPECT_LT(cost_of([](int i) { return i % 2 == 0 ? i : -i; }), limit) << "interleaved";
  for (const int period : {2, 64, size / 9, size / 8, size / 2}) {
    EXPECT_LT(cost_of([&](int i) { return i % period; }), limit) << "sawtooth of " << period;
  }
}

TEST_F(ParallelSort, OrderedAndMostlyEqualKeysTakeLinearTime) {
  constexpr int size = 1 << 13;
  EXPECT_LT(comparisons_per_key(make_keys(size, std::identity())), 1.1);
  EXPECT_LT(comparisons_per_key(make_keys(size, std::negate())), 1.1);
  EXPECT_LT(comparisons_per_key(keys(size, 7)), 1.1);
  keys mostly_equal = shuffled(size);
  std::ranges::replace_if(mostly_equal, [](int key) { return key % 100 != 0; }, size / 2);
  EXPECT_LT(comparisons_per_key(mostly_equal), 3.1);
}

TEST_F(ParallelSort, AnAdversaryCannotMakeItQuadratic) {
  for (const int bits : {7, 10, 13}) {
    const double cost = comparisons_per_key(worst_keys(1 << bits));
    EXPECT_GT(cost, 2 * bits) << "the adversary has lost its grip";
    EXPECT_LT(cost, 4.5 * bits);
  }
}

TEST_F(ParallelSort, AComparatorThatIsNoOrderEndsInBoundsAndLosesNothing) {
  std::minstd_rand random(1);
  const auto or_nan = [](int key) { return key % 3 == 0 ? std::nan("") : key; };
  const std::vector<comparator> broken{std::less_equal(),
                                       [](int, int) { return true; },
                                       std::not_equal_to(),
                                       [&](int, int) { return random() % 2 == 0; },
                                       [&](int, int) { return random() % 64 == 0; },
                                       [&](int a, int b) { return or_nan(a) < or_nan(b); }};
  constexpr int fence = -1;
  for (const comparator& less : broken) {
    for (const keys& input : {shuffled(16), shuffled(100), shuffled(1000), keys(1000, 1)}) {
      keys fenced(input.size() + 2, fence);
      std::ranges::copy(input, fenced.begin() + 1);
      std::size_t count = 0;
      const comparator checked = [&](int a, int b) {
        if (a == fence || b == fence) throw std::out_of_range("out of bounds");
        if (++count > 50 * input.size()) throw std::runtime_error("too many comparisons");
        return less(a, b);
      };
      loop.block_on(parallel_sort(fenced.begin() + 1, fenced.end() - 1, checked));
      EXPECT_EQ(sorted(keys(fenced.begin() + 1, fenced.end() - 1)), sorted(input));
    }
  }
}

/// Sorts move-only elements, and calls `interrupt` from comparison number `when` on. Checks that
/// every element is still there.
task<std::string> interrupted_sort(const keys& input, int when, std::stop_token stop,
                                   const std::function<void()>& interrupt) {
  std::vector<std::unique_ptr<int>> boxes;
  for (const int key : input) boxes.push_back(std::make_unique<int>(key));
  std::atomic<int> count = 0;
  const auto open = [&](const std::unique_ptr<int>& box) {
    if (++count == 2 * when) interrupt();
    return *box;
  };
  std::string outcome = co_await outcome_of(with_stop_token(parallel_sort(boxes, {}, open), stop));
  keys left;
  for (const std::unique_ptr<int>& box : boxes) left.push_back(box ? *box : -1);
  EXPECT_EQ(outcome == "done" ? left : sorted(left), sorted(input)) << "after comparison " << when;
  co_return outcome;
}

TEST_F(ParallelSort, AnExceptionFromAnyComparisonLosesNothing) {
  const std::function<void()> fail = [] { throw std::runtime_error("broken"); };
  for (const keys& input : {shuffled(40), worst_keys(60)}) {
    const auto count = std::lround(comparisons_per_key(input) * static_cast<double>(input.size()));
    for (int when = 1; when <= count; ++when) {
      EXPECT_EQ(loop.block_on(interrupted_sort(input, when, {}, fail)), "broken");
    }
  }
}

TEST_F(ParallelSort, AnExceptionOrACancellationEndsItAndLosesNothing) {
  const keys input = shuffled(3000);
  on_every_executor([&]() -> task<> {
    for (const int when : {1, 1000, 8000}) {
      const std::function<void()> fail = [] { throw std::runtime_error("broken"); };
      const std::string failed = co_await interrupted_sort(input, when, std::stop_token(), fail);
      EXPECT_EQ(failed, "broken");

      const std::stop_source source;
      const std::function<void()> stop = [&] { source.request_stop(); };
      const std::string stopped = co_await interrupted_sort(input, when, source.get_token(), stop);
      // After the first partition, all that is left may be under way already.
      if (when < std::ssize(input) || stopped != "done") {
        EXPECT_EQ(stopped, "cancelled");
      }
    }
  });
}

TEST_F(ParallelSort, ACancelledTaskTouchesNothing) {
  keys values{2, 1};
  EXPECT_EQ(loop.block_on(outcome_of(with_stop_token(parallel_sort(values), stopped_token()))),
            "cancelled");
  EXPECT_THAT(values, ElementsAre(2, 1));
}

/// The most comparisons in a row during which a sibling did not run. Every sixteenth outlasts a
/// chunk, so that chunks are as short on any machine.
task<int> longest_turn(keys values) {
  int count = 0;
  int longest = 0;
  int in_a_row = 0;
  bool done = false;
  const comparator slow = [&](int a, int b) {
    if (++count % 16 == 0) std::this_thread::sleep_for(30us);
    longest = std::max(longest, ++in_a_row);
    return a < b;
  };
  const auto sort = [&]() -> task<> {
    co_await sort_by(values, slow);
    done = true;
  };
  const auto sibling = [&]() -> task<> {
    while (!done) {
      in_a_row = 0;
      co_await yield();
    }
  };
  co_await when_all(sibling(), sort());
  co_return longest;
}

TEST_F(ParallelSort, GivesWayInsideAPartitionAHeapsortAndTheLookForOrder) {
  for (const keys& input : {shuffled(1500), worst_keys(600), keys(3000)}) {
    EXPECT_LT(loop.block_on(longest_turn(input)), 1000);
    EXPECT_LT(work_stealing_pool({.threads = 1}).spawn(longest_turn(input)).get(), 1000);
  }
}

TEST_F(ParallelSort, ShowsInTheTaskDumpAsARunningJob) {
  keys values{2, 1};
  std::string dump;
  const comparator look = [&](int a, int b) {
    dump = dump_tasks(loop);
    return a < b;
  };
  loop.block_on(loop.spawn(sort_by(values, look), {.name = "sort"}));
  EXPECT_THAT(dump, HasSubstr("job 'sort' on 'test'"));
  EXPECT_THAT(dump, HasSubstr("running or ready"));
}

}  // namespace
}  // namespace weft::testing::sort_tests
