#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include <weft/weft.hpp>

#include "harness.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

template <class Load>
std::int64_t expected_sum() {
  static const std::int64_t sum = [] {
    std::int64_t total = 0;
    for (std::int64_t i = 0; i < Load::count; ++i) total += Load::step(i);
    return total;
  }();
  return sum;
}

template <class Load>
double time_fill(const std::function<void(std::int32_t*)>& fill) {
  std::vector<std::int32_t> out(Load::count, -1);
  const stopwatch watch;
  fill(out.data());
  const double took = watch.milliseconds();
  check(std::reduce(out.begin(), out.end(), std::int64_t{0}), expected_sum<Load>());
  return took;
}

struct tenfold_even_load : even_load {
  static constexpr std::int64_t count = 10 * even_load::count;
};

/// Repeats the load, so that the costly steps stay a hundredth of all.
struct tenfold_skewed_load {
  static constexpr std::int64_t count = 10 * skewed_load::count;
  static std::int64_t step(std::int64_t i) { return skewed_load::step(i % skewed_load::count); }
};

template <class Load>
double time_parallel_for() {
  weft::work_stealing_pool pool({.threads = workers});
  return time_fill<Load>([&](std::int32_t* out) {
    const auto body = [out](std::int64_t i) { out[i] = static_cast<std::int32_t>(Load::step(i)); };
    pool.block_on(weft::parallel_for(0, Load::count, body));
  });
}

template <class Load>
double time_parallel_reduce() {
  weft::work_stealing_pool pool({.threads = workers});
  const auto step = [](std::int64_t i) { return Load::step(i); };
  return time_checked(
      [&] {
        return pool.block_on(
            weft::parallel_reduce(0, Load::count, std::int64_t{0}, step, std::plus<>()));
      },
      expected_sum<Load>());
}

template <class Load, class Tenfold>
void add_load(suite& all, const std::string& shape) {
  all.push_back({"parallel_for, " + shape,
                 "ms",
                 {{"weft", time_parallel_for<Load>},
                  {"oneTBB", [] { return time_fill<Load>(with_tbb::fill<Load>); }},
                  {"weft, 10x the size", time_parallel_for<Tenfold>}}});
  all.push_back(
      {"parallel_reduce, " + shape,
       "ms",
       {{"weft", time_parallel_reduce<Load>},
        {"oneTBB", [] { return time_checked(with_tbb::sum<Load>, expected_sum<Load>()); }},
        {"weft, 10x the size", time_parallel_reduce<Tenfold>}}});
}

}  // namespace

void add_loops(suite& all) {
  add_load<even_load, tenfold_even_load>(all, "even");
  add_load<skewed_load, tenfold_skewed_load>(all, "skewed");
}

}  // namespace bench
