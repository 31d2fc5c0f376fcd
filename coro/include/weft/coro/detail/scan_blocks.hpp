#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

namespace weft::detail {

/// Cuts the positions of a scan into blocks and a tail, and hands out each block once: from the
/// front to one task, and from the back to any number of others.
class scan_blocks {
 public:
  scan_blocks(std::int64_t first, std::int64_t last, std::int64_t threads) noexcept;

  /// Without the tail, whose number this is.
  [[nodiscard]] std::int64_t count() const noexcept { return count_; }
  [[nodiscard]] std::int64_t first_of(std::int64_t block) const noexcept;
  [[nodiscard]] std::int64_t last_of(std::int64_t block) const noexcept;

  std::optional<std::int64_t> take_front() noexcept;
  std::optional<std::int64_t> take_back() noexcept;
  /// The first block that was not taken from the front.
  [[nodiscard]] std::int64_t front() const noexcept { return front_; }

 private:
  bool reserve() noexcept;

  std::int64_t first_;
  std::int64_t last_;
  std::int64_t block_size_;
  std::int64_t count_;
  std::int64_t front_ = 0;
  // Relaxed: these only share out numbers. A join publishes what was done with the blocks.
  std::atomic<std::int64_t> back_;
  std::atomic<std::int64_t> untaken_;
};

/// Throws `std::invalid_argument` if the output is shorter than the input.
void require_room_for_scan(std::int64_t input_size, std::int64_t output_size);

}  // namespace weft::detail
