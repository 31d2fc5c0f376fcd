#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <weft/coro/parallel_scan.hpp>
#include <weft/coro/parallel_sort.hpp>
#include <weft/weft.hpp>

#include "boost_sort_peer.hpp"
#include "harness.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using keys = std::vector<std::uint64_t>;
using key_source = keys (*)();

constexpr std::size_t key_count = 10'000'000;

keys random_keys() {
  keys made(key_count);
  std::ranges::generate(made, std::mt19937_64());
  return made;
}

keys sorted_keys() {
  keys made(key_count);
  std::iota(made.begin(), made.end(), 0);
  return made;
}

/// Sorted, but for a hundred pairs that have changed places.
keys nearly_sorted_keys() {
  keys made = sorted_keys();
  std::mt19937_64 random;
  for (int i = 0; i < 100; ++i) {
    std::uint64_t& first = made[random() % key_count];
    std::swap(first, made[random() % key_count]);
  }
  return made;
}

/// One in a hundred is random, and the rest are the median.
keys mostly_equal_keys() {
  keys made = random_keys();
  std::ranges::replace_if(made, [](std::uint64_t key) { return key % 100 != 0; }, 1ULL << 63U);
  return made;
}

double time_sort(key_source make, const std::function<void(keys&)>& sort) {
  keys values = make();
  const std::uint64_t sum = std::reduce(values.begin(), values.end());
  const stopwatch watch;
  sort(values);
  const double took = watch.milliseconds();
  if (!std::ranges::is_sorted(values) || std::reduce(values.begin(), values.end()) != sum) {
    throw std::runtime_error("the sort is wrong");
  }
  return took;
}

double time_scan(const std::function<void(const keys&, keys&)>& scan) {
  const keys values = random_keys();
  keys totals(values.size(), 1);
  const stopwatch watch;
  scan(values, totals);
  const double took = watch.milliseconds();
  std::adjacent_difference(totals.begin(), totals.end(), totals.begin());
  if (totals != values) throw std::runtime_error("the scan is wrong");
  return took;
}

double time_parallel_sort(key_source make) {
  weft::work_stealing_pool pool({.threads = workers});
  return time_sort(make, [&](keys& values) { pool.spawn(weft::parallel_sort(values)).get(); });
}

double time_parallel_scan() {
  weft::work_stealing_pool pool({.threads = workers});
  return time_scan([&](const keys& values, keys& totals) {
    pool.spawn(weft::parallel_scan(values, totals)).get();
  });
}

/// It reads the keys once, where a parallel scan reads some of them twice.
void scan_on_one_thread(const keys& values, keys& totals) {
  std::inclusive_scan(values.begin(), values.end(), totals.begin());
}

void add_sort(suite& all, const std::string& shape, key_source make) {
  all.push_back({"parallel_sort, " + shape + " keys",
                 "ms",
                 {{"weft", [make] { return time_parallel_sort(make); }},
                  {"oneTBB", [make] { return time_sort(make, with_tbb::sort); }},
                  {"Boost.Sort", [make] { return time_sort(make, with_boost::sort); }}}});
}

}  // namespace

void add_sort_and_scan(suite& all) {
  add_sort(all, "random", random_keys);
  add_sort(all, "sorted", sorted_keys);
  add_sort(all, "nearly sorted", nearly_sorted_keys);
  add_sort(all, "mostly equal", mostly_equal_keys);
  all.push_back({"parallel_scan",
                 "ms",
                 {{"weft", time_parallel_scan},
                  {"oneTBB", [] { return time_scan(with_tbb::scan); }},
                  {"std::inclusive_scan", [] { return time_scan(scan_on_one_thread); }}}});
}

}  // namespace bench
