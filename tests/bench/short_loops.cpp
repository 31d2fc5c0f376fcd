#include "short_loops.hpp"

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <weft/weft.hpp>

#include "harness.hpp"

namespace bench {

[[gnu::noinline]] void relax_row(const float* from, float* to, int row) {
  constexpr int side = stencil_side;
  for (int i = (row * side) + 1; i < ((row + 1) * side) - 1; ++i) {
    to[i] = (from[i - 1] + from[i + 1] + from[i - side] + from[i + side]) / 4;
  }
}

namespace {

using floats = std::span<float>;

weft::task<> add_one(floats values) {
  return weft::parallel_for(0, static_cast<int>(values.size()),
                            [data = values.data()](int i) { data[i] += 1; });
}

weft::task<> add_one_by_sub_range(floats values) {
  return weft::parallel_for(0, static_cast<int>(values.size()),
                            [data = values.data()](int from, int to) {
                              for (int i = from; i < to; ++i) data[i] += 1;
                            });
}

weft::task<> add_ones_in_task(floats values) {
  for (int loop = 0; loop < short_loops; ++loop) co_await add_one(values);
}

weft::task<> add_ones_nested(floats values) {
  const auto add_to_row = [values](std::size_t row) {
    return add_one(values.subspan(row * nested_columns, nested_columns));
  };
  for (int sweep = 0; sweep < nested_sweeps; ++sweep) {
    co_await weft::parallel_for(0, nested_rows, add_to_row);
  }
}

weft::task<> relax(floats from, floats to) {
  for (int sweep = 0; sweep < stencil_sweeps; ++sweep, std::swap(from, to)) {
    const auto body = [from, to](int row) { relax_row(from.data(), to.data(), row); };
    co_await weft::parallel_for(1, stencil_side - 1, body);
  }
}

/// The microseconds for each of `loops`, all of which `run` makes.
double time_additions(int size, int loops, const std::function<void(floats)>& run) {
  std::vector<float> values(static_cast<std::size_t>(size));
  const stopwatch watch;
  run(values);
  const double took = watch.microseconds();
  check(std::ranges::count(values, static_cast<float>(loops)), size);
  return took / loops;
}

double time_short_loops(const std::function<void(floats)>& run) {
  return time_additions(short_loop_floats, short_loops, run);
}

double time_nested_loops(const std::function<void(floats)>& run) {
  return time_additions(nested_rows * nested_columns, nested_sweeps, run);
}

/// Far from zero everywhere, since subnormal numbers are slow.
std::vector<float> hot_edge() {
  std::vector<float> grid(std::size_t{stencil_side} * stencil_side, 1);
  std::fill_n(grid.begin(), stencil_side, 100);
  return grid;
}

void relax_serially(floats from, floats to) {
  for (int sweep = 0; sweep < stencil_sweeps; ++sweep, std::swap(from, to)) {
    for (int row = 1; row < stencil_side - 1; ++row) relax_row(from.data(), to.data(), row);
  }
}

double time_stencil(const std::function<void(floats, floats)>& run) {
  static const std::vector<float> expected = [] {
    std::vector<float> even = hot_edge();
    std::vector<float> odd = even;
    relax_serially(even, odd);
    return even;
  }();
  std::vector<float> even = hot_edge();
  std::vector<float> odd = even;
  const stopwatch watch;
  run(even, odd);
  const double took = watch.microseconds();
  check(static_cast<int>(even == expected), 1);
  return took / stencil_sweeps;
}

/// `time` of `run(pool, data...)`, on a new pool.
template <class Time, class Run>
contender on_pool(std::string name, Time time, Run run) {
  return {std::move(name), [=] {
            weft::work_stealing_pool pool({.threads = workers});
            return time([&](auto... data) { run(pool, data...); });
          }};
}

/// Adds oneTBB with its default partitioner, and with the one that suits even loops best.
template <class Time, class Run>
void add_beside_tbb(suite& all, comparison rows, Time time, Run run) {
  using enum with_tbb::partitioner;
  for (const auto kind : {fixed, automatic}) {
    rows.contenders.insert(rows.contenders.begin() + 1,
                           {kind == fixed ? "oneTBB, static" : "oneTBB",
                            [=] { return time([&](auto... data) { run(data..., kind); }); }});
  }
  all.push_back(std::move(rows));
}

/// `block_on` for each loop.
auto blocking_on(weft::task<> (*loop)(floats)) {
  return [loop](weft::work_stealing_pool& pool, floats values) {
    for (int i = 0; i < short_loops; ++i) pool.block_on(loop(values));
  };
}

void spawn_each_loop(weft::work_stealing_pool& pool, floats values) {
  for (int i = 0; i < short_loops; ++i) pool.spawn(add_one(values)).get();
}

/// One job for all the loops.
template <class... Data>
auto spawning(weft::task<> (*loops)(Data...)) {
  return
      [loops](weft::work_stealing_pool& pool, Data... data) { pool.spawn(loops(data...)).get(); };
}

}  // namespace

void add_short_loops(suite& all) {
  add_beside_tbb(all,
                 {"short loops: from the main thread",
                  "us",
                  {on_pool("weft", time_short_loops, blocking_on(add_one)),
                   on_pool("weft, sub-ranges", time_short_loops, blocking_on(add_one_by_sub_range)),
                   on_pool("weft, spawn and get", time_short_loops, spawn_each_loop)}},
                 time_short_loops, with_tbb::add_ones);
  add_beside_tbb(all,
                 {"short loops: from a task",
                  "us",
                  {on_pool("weft", time_short_loops, spawning(add_ones_in_task))}},
                 time_short_loops, with_tbb::add_ones);
  add_beside_tbb(all,
                 {"short loops: nested",
                  "us",
                  {on_pool("weft", time_nested_loops, spawning(add_ones_nested))}},
                 time_nested_loops, with_tbb::add_ones_nested);
  add_beside_tbb(all,
                 {"short loops: 2-D stencil",
                  "us",
                  {on_pool("weft", time_stencil, spawning(relax)),
                   {"weft, no pool", [] { return time_stencil(relax_serially); }}}},
                 time_stencil, with_tbb::relax);
}

}  // namespace bench
