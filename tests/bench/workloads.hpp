#pragma once

// The arithmetic that weft and its peers share, and each one's entry points.

#include <array>
#include <cstdint>
#include <span>

#include <weft/coro/task.hpp>

namespace bench {

inline constexpr int queens = 12;
inline constexpr std::int64_t queens_solutions = 14'200;
using board = std::array<std::int8_t, queens>;

/// The columns of `row` that no queen above it attacks, as bits.
inline unsigned free_columns(const board& placed, int row) {
  unsigned attacked = 0;
  for (int above = 0; above < row; ++above) {
    const unsigned column = 1U << placed[above];
    attacked |= column | (column << (row - above)) | (column >> (row - above));
  }
  return ~attacked & ((1U << queens) - 1);
}

/// `rounds` dependent steps of arithmetic.
inline std::int64_t churn(std::int64_t seed, std::int64_t rounds) {
  auto value = static_cast<std::uint64_t>(seed);
  for (std::int64_t i = 0; i < rounds; ++i)
    value = (value ^ (value >> 29U)) * 0xbf58476d1ce4e5b9U + 1;
  return static_cast<std::int64_t>(value >> 48U);
}

/// Many cheap steps of equal cost.
struct even_load {
  static constexpr std::int64_t count = 20'000'000;
  static std::int64_t step(std::int64_t i) { return churn(i, 4); }
};

/// Nearly all the cost is in the last hundredth.
struct skewed_load {
  static constexpr std::int64_t count = 200'000;
  static std::int64_t step(std::int64_t i) {
    return churn(i, i < count - (count / 100) ? 4 : 20'000);
  }
};

weft::task<std::int64_t> fib(int n);
/// In milliseconds, on a new pool.
double time_fib(int n, int threads);

namespace with_tbb {

std::int64_t fib(int n);
std::int64_t skynet(std::int64_t leaves);
std::int64_t count_queens();
template <class Load>
void fill(std::int32_t* out);
template <class Load>
std::int64_t sum();
void sort(std::span<std::uint64_t> keys);
void scan(std::span<const std::uint64_t> keys, std::span<std::uint64_t> totals);

}  // namespace with_tbb

}  // namespace bench
