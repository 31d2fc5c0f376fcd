#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include <weft/coro/duration.hpp>

namespace weft::detail {

/// What earlier runs of a loop have shown of its cost, since a short one has no time to find out.
/// Relaxed: it is only a guess, which the first strides of each run put to the test.
class loop_history {
 public:
  /// The steps that have lately filled a chunk at their slowest, or zero.
  [[nodiscard]] std::uint64_t fitting() const noexcept {
    return fitting_.load(std::memory_order_relaxed);
  }
  /// It falls at once, and rises only if it `may_rise`. Small changes leave its cache line shared.
  void record(std::uint64_t measured, bool may_rise) noexcept;

 private:
  std::atomic<std::uint64_t> fitting_{0};
};

/// Decides for one piece of a loop how many steps to run in one go, and when to split what is left.
///
/// Both follow the clock, so that cheap steps are not slowed, costly ones stay responsive, and a
/// short loop is cut into few pieces however many workers there are. Steps may turn costly all at
/// once, so a chunk is run in *strides*, and can end after any of them.
class auto_partitioner {
 public:
  enum class body : std::uint8_t {
    serial,     ///< It cannot be split.
    of_steps,   ///< A call costs only its steps.
    of_ranges,  ///< A call may have a cost of its own, so a chunk is one stride.
  };

  /// For work that cannot be split.
  auto_partitioner() noexcept = default;
  /// For a whole loop on the current executor.
  auto_partitioner(std::uint64_t steps, body kind, loop_history& history) noexcept;

  /// The steps of the first half, or zero not to split. Each half gets a copy of this partitioner.
  [[nodiscard]] std::uint64_t split(std::uint64_t steps_left) noexcept;

  /// The number of steps that would fill a chunk.
  [[nodiscard]] std::uint64_t grain() const noexcept { return grain_; }

  // The first two return the steps of the next stride, or zero if the chunk is over.
  std::uint64_t begin_chunk(std::uint64_t steps_left) noexcept;
  std::uint64_t next_stride(std::uint64_t steps_done) noexcept;
  void end_chunk(std::uint64_t steps_done) noexcept;

 private:
  [[nodiscard]] bool should_split(std::uint64_t steps_left) const noexcept;
  [[nodiscard]] bool should_end_chunk() const noexcept;
  void set_longest_stride(std::uint64_t fitting) noexcept;

  loop_history* history_ = nullptr;
  std::uint64_t grain_ = 1;
  /// The steps that would fill a chunk by the last reading alone. Zero while that is unknown.
  std::uint64_t fitting_ = 0;
  std::uint64_t stride_ = 1;
  std::uint64_t longest_stride_ = 1;
  std::uint64_t steps_in_chunk_ = 0;
  time_point began_;
  std::chrono::nanoseconds shortest_chunk_ = std::chrono::nanoseconds::max();
  /// Splits that are made without a thief: those of a long loop, and those before its first step.
  std::int8_t forced_splits_ = 0;
  std::int8_t blind_splits_ = 0;
  body body_ = body::serial;
  /// The whole loop is expected to fit in one chunk.
  bool is_short_ = false;
  bool has_recorded_ = false;
};

}  // namespace weft::detail
