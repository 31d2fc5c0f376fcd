#pragma once

// The short loops that weft and oneTBB both run.

#include <cstdint>
#include <span>

namespace bench {

inline constexpr int short_loops = 10'000;
inline constexpr int short_loop_floats = 20'000;

/// Each of so many sweeps has a loop over the rows, and in that a loop over each row.
inline constexpr int nested_sweeps = 200;
inline constexpr int nested_rows = 64;
inline constexpr int nested_columns = 8'000;

inline constexpr int stencil_sweeps = 4'000;
/// About as many cells as a short loop has floats.
inline constexpr int stencil_side = 144;

/// One row of a Jacobi sweep, whose edges stay as they are.
void relax_row(const float* from, float* to, int row);

namespace with_tbb {

enum class partitioner : std::uint8_t { automatic, fixed };

void add_ones(std::span<float> values, partitioner kind);
void add_ones_nested(std::span<float> values, partitioner kind);
/// The result is in `even`.
void relax(std::span<float> even, std::span<float> odd, partitioner kind);

}  // namespace with_tbb

}  // namespace bench
