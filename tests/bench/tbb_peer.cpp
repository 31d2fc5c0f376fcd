#include <tbb/blocked_range.h>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_invoke.h>
#include <tbb/parallel_reduce.h>
#include <tbb/parallel_scan.h>
#include <tbb/parallel_sort.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <bit>
#include <numeric>
#include <optional>
#include <utility>

#include "harness.hpp"
#include "short_loops.hpp"
#include "workloads.hpp"

namespace bench::with_tbb {
namespace {

struct sized_arena {
  /// Without it, oneTBB starts no more threads than there are CPUs.
  tbb::global_control limit{tbb::global_control::max_allowed_parallelism,
                            static_cast<std::size_t>(workers)};
  tbb::task_arena arena{workers};
};

/// It lasts until `workers` changes, so the round of warm-up starts its threads.
tbb::task_arena& arena() {
  static std::optional<sized_arena> shared;
  if (!shared || shared->arena.max_concurrency() != workers) shared.emplace();
  return shared->arena;
}

// Each has the fastest form that was found. A context for each fork, which a task_group makes,
// costs more than the fork itself, so `parallel_invoke` is given one for the whole tree.

std::int64_t fib_task(int n, tbb::task_group_context& tree) {
  if (n < 2) return n;
  std::int64_t first = 0;
  std::int64_t second = 0;
  tbb::parallel_invoke([&] { first = fib_task(n - 1, tree); },
                       [&] { second = fib_task(n - 2, tree); }, tree);
  return first + second;
}

std::int64_t skynet_task(std::int64_t first, std::int64_t leaves) {
  if (leaves == 1) return first;
  const std::int64_t part = leaves / 10;
  std::array<std::int64_t, 10> sums{};
  tbb::task_group group;
  for (int i = 0; i < 9; ++i) {
    group.run([&sums, i, first, part] { sums[i] = skynet_task(first + (i * part), part); });
  }
  sums[9] = skynet_task(first + (9 * part), part);
  group.wait();
  return std::reduce(sums.begin(), sums.end());
}

/// The solutions that have the queen of `row` in one of `columns`.
std::int64_t queens_task(board placed, int row, unsigned columns, tbb::task_group_context& tree) {
  if (columns == 0) return 0;
  placed[row] = static_cast<std::int8_t>(std::countr_zero(columns));
  const auto below = [&]() -> std::int64_t {
    if (row + 1 == queens) return 1;
    return queens_task(placed, row + 1, free_columns(placed, row + 1), tree);
  };
  const unsigned others = columns & (columns - 1);
  if (others == 0) return below();
  std::int64_t here = 0;
  std::int64_t elsewhere = 0;
  tbb::parallel_invoke([&] { elsewhere = queens_task(placed, row, others, tree); },
                       [&] { here = below(); }, tree);
  return here + elsewhere;
}

/// Calls `step(i)` for each index, from a loop that the compiler can vectorise.
template <class Step>
void for_each_index(int first, int last, partitioner kind, Step step) {
  const auto body = [step](const tbb::blocked_range<int>& part) {
    for (int i = part.begin(), end = part.end(); i < end; ++i) step(i);
  };
  if (kind == partitioner::fixed) {
    tbb::parallel_for(tbb::blocked_range(first, last), body, tbb::static_partitioner());
  } else {
    tbb::parallel_for(tbb::blocked_range(first, last), body);
  }
}

void add_one(std::span<float> values, partitioner kind) {
  for_each_index(0, static_cast<int>(values.size()), kind,
                 [data = values.data()](int i) { data[i] += 1; });
}

}  // namespace

std::int64_t fib(int n) {
  return arena().execute([n] {
    tbb::task_group_context tree;
    return fib_task(n, tree);
  });
}

std::int64_t skynet(std::int64_t leaves) {
  return arena().execute([leaves] { return skynet_task(0, leaves); });
}

std::int64_t count_queens() {
  return arena().execute([] {
    tbb::task_group_context tree;
    return queens_task({}, 0, free_columns({}, 0), tree);
  });
}

template <class Load>
void fill(std::int32_t* out) {
  arena().execute([out] {
    tbb::parallel_for(std::int64_t{0}, Load::count,
                      [out](std::int64_t i) { out[i] = static_cast<std::int32_t>(Load::step(i)); });
  });
}

template <class Load>
std::int64_t sum() {
  using range = tbb::blocked_range<std::int64_t>;
  return arena().execute([] {
    return tbb::parallel_reduce(
        range(0, Load::count), std::int64_t{0},
        [](const range& part, std::int64_t total) {
          for (std::int64_t i = part.begin(); i < part.end(); ++i) total += Load::step(i);
          return total;
        },
        std::plus<>());
  });
}

void add_ones(std::span<float> values, partitioner kind) {
  arena().execute([=] {
    for (int loop = 0; loop < short_loops; ++loop) add_one(values, kind);
  });
}

void add_ones_nested(std::span<float> values, partitioner kind) {
  const auto add_to_row = [=](std::size_t row) {
    add_one(values.subspan(row * nested_columns, nested_columns), kind);
  };
  arena().execute([&] {
    for (int sweep = 0; sweep < nested_sweeps; ++sweep) {
      for_each_index(0, nested_rows, kind, add_to_row);
    }
  });
}

void relax(std::span<float> even, std::span<float> odd, partitioner kind) {
  arena().execute([&] {
    for (int sweep = 0; sweep < stencil_sweeps; ++sweep, std::swap(even, odd)) {
      for_each_index(1, stencil_side - 1, kind,
                     [=](int row) { relax_row(even.data(), odd.data(), row); });
    }
  });
}

void sort(std::span<std::uint64_t> keys) {
  arena().execute([keys] { tbb::parallel_sort(keys.begin(), keys.end()); });
}

void scan(std::span<const std::uint64_t> keys, std::span<std::uint64_t> totals) {
  using range = tbb::blocked_range<std::size_t>;
  // A loop for each pass, so that neither tests `is_final` at every element.
  const auto pass = [keys, totals](const range& part, std::uint64_t total, bool is_final) {
    const std::size_t end = part.end();
    if (is_final) {
      for (std::size_t i = part.begin(); i != end; ++i) totals[i] = total += keys[i];
    } else {
      for (std::size_t i = part.begin(); i != end; ++i) total += keys[i];
    }
    return total;
  };
  arena().execute(
      [&] { tbb::parallel_scan(range(0, keys.size()), std::uint64_t{0}, pass, std::plus<>()); });
}

template void fill<even_load>(std::int32_t*);
template void fill<skewed_load>(std::int32_t*);
template std::int64_t sum<even_load>();
template std::int64_t sum<skewed_load>();

}  // namespace bench::with_tbb
