#include <array>
#include <bit>
#include <numeric>
#include <ranges>
#include <span>
#include <vector>

#include <weft/weft.hpp>

#include "harness.hpp"
#include "workloads.hpp"

namespace bench {

weft::task<std::int64_t> fib(int n) {
  if (n < 2) co_return n;
  auto [first, second] = co_await weft::when_all(fib(n - 1), fib(n - 2));
  co_return first + second;
}

namespace {

weft::task<std::int64_t> skynet(std::int64_t first, std::int64_t leaves) {
  if (leaves == 1) co_return first;
  const std::int64_t part = leaves / 10;
  const auto child = [=](int i) { return skynet(first + (i * part), part); };
  auto [a, b, c, d, e, f, g, h, i, j] =
      co_await weft::when_all(child(0), child(1), child(2), child(3), child(4), child(5), child(6),
                              child(7), child(8), child(9));
  co_return a + b + c + d + e + f + g + h + i + j;
}

weft::task<std::int64_t> skynet_from_array(std::int64_t first, std::int64_t leaves) {
  if (leaves == 1) co_return first;
  const std::int64_t part = leaves / 10;
  std::array<weft::task<std::int64_t>, 10> children;
  for (int i = 0; i < 10; ++i) children[i] = skynet_from_array(first + (i * part), part);
  const std::array<std::int64_t, 10> sums = co_await weft::when_all(children);
  co_return std::reduce(sums.begin(), sums.end());
}

weft::task<std::int64_t> skynet_from_view(std::int64_t first, std::int64_t leaves) {
  if (leaves == 1) co_return first;
  const std::int64_t part = leaves / 10;
  const auto child = [=](int i) { return skynet_from_view(first + (i * part), part); };
  std::array<std::int64_t, 10> sums;
  co_await weft::when_all(std::views::iota(0, 10) | std::views::transform(child), sums);
  co_return std::reduce(sums.begin(), sums.end());
}

weft::task<std::int64_t> count_queens(board placed, int row) {
  if (row == queens) co_return 1;
  unsigned free = free_columns(placed, row);
  if (free == 0) co_return 0;
  const auto place_next = [&](int /*index*/) {
    placed[row] = static_cast<std::int8_t>(std::countr_zero(free));
    free &= free - 1;
    return count_queens(placed, row + 1);
  };
  auto children = std::views::iota(0, std::popcount(free)) | std::views::transform(place_next);
  std::array<std::int64_t, queens> room;
  const std::span<std::int64_t> below = co_await weft::when_all(children, room);
  co_return std::reduce(below.begin(), below.end());
}

std::int64_t fib_value(int n) {
  std::int64_t current = 0;
  for (std::int64_t next = 1; n > 0; --n) current = std::exchange(next, next + current);
  return current;
}

using skynet_form = weft::task<std::int64_t> (*)(std::int64_t, std::int64_t);

double time_skynet(skynet_form form, std::int64_t leaves) {
  weft::work_stealing_pool pool({.threads = workers});
  return time_checked([&] { return pool.spawn(form(0, leaves)).get(); }, leaves * (leaves - 1) / 2);
}

weft::task<std::int64_t> solve_boards(std::size_t boards) {
  std::vector<weft::task<std::int64_t>> searches(boards);
  for (auto& each : searches) each = count_queens({}, 0);
  const std::vector<std::int64_t> solutions = co_await weft::when_all(searches);
  co_return std::reduce(solutions.begin(), solutions.end());
}

double time_queens(int boards) {
  weft::work_stealing_pool pool({.threads = workers});
  return time_checked([&] { return pool.spawn(solve_boards(boards)).get(); },
                      boards * queens_solutions);
}

constexpr std::int64_t leaves = 10'000'000;

}  // namespace

double time_fib(int n, int threads) {
  weft::work_stealing_pool pool({.threads = threads});
  return time_checked([&] { return pool.spawn(fib(n)).get(); }, fib_value(n));
}

void add_fork_join(suite& all) {
  all.push_back(
      {"fork-join: fib(34)",
       "ms",
       {{"weft", [] { return time_fib(34, workers); }},
        {"oneTBB", [] { return time_checked([] { return with_tbb::fib(34); }, fib_value(34)); }},
        {"weft, 1 worker", [] { return time_fib(34, 1); }},
        {"weft, 8 workers", [] { return time_fib(34, 8); }},
        {"weft, 64 workers", [] { return time_fib(34, 64); }},
        {"weft, 11.1x the size", [] { return time_fib(39, workers); }}}});
  all.push_back({"fork-join: skynet, 10 million leaves",
                 "ms",
                 {{"weft", [] { return time_skynet(skynet, leaves); }},
                  {"oneTBB",
                   [] {
                     return time_checked([] { return with_tbb::skynet(leaves); },
                                         leaves * (leaves - 1) / 2);
                   }},
                  {"weft, from an array", [] { return time_skynet(skynet_from_array, leaves); }},
                  {"weft, from a view", [] { return time_skynet(skynet_from_view, leaves); }},
                  {"weft, 10x the size", [] { return time_skynet(skynet, 10 * leaves); }}}});
  all.push_back({"fork-join: 12 queens",
                 "ms",
                 {{"weft", [] { return time_queens(1); }},
                  {"oneTBB", [] { return time_checked(with_tbb::count_queens, queens_solutions); }},
                  {"weft, 10x the size", [] { return time_queens(10); }}}});
}

}  // namespace bench
