#include <stdexcept>
#include <string>

#include <weft/coro/detail/scan_blocks.hpp>

namespace weft::detail {
namespace {

// A pass ends with threads idle for up to one block.
constexpr std::int64_t scan_blocks_per_thread = 32;

}  // namespace

// The tail is about one share in `threads + 1`. The first pass scans at most another, so the tail
// is no more than one thread's part of the second. A lone thread has nothing but the tail.
scan_blocks::scan_blocks(std::int64_t first, std::int64_t last, std::int64_t threads) noexcept
    : first_(first),
      last_(last),
      block_size_(((last - first) / (scan_blocks_per_thread * (threads + 1))) + 1),
      count_(threads > 1 ? (last - first - ((last - first) / (threads + 1))) / block_size_ : 0),
      back_(count_),
      untaken_(count_) {}

std::int64_t scan_blocks::first_of(std::int64_t block) const noexcept {
  return first_ + (block * block_size_);
}

std::int64_t scan_blocks::last_of(std::int64_t block) const noexcept {
  return block == count_ ? last_ : first_of(block + 1);
}

bool scan_blocks::reserve() noexcept {
  return untaken_.fetch_sub(1, std::memory_order_relaxed) > 0;
}

std::optional<std::int64_t> scan_blocks::take_front() noexcept {
  if (!reserve()) return std::nullopt;
  return front_++;
}

std::optional<std::int64_t> scan_blocks::take_back() noexcept {
  if (!reserve()) return std::nullopt;
  return back_.fetch_sub(1, std::memory_order_relaxed) - 1;
}

void require_room_for_scan(std::int64_t input_size, std::int64_t output_size) {
  if (output_size >= input_size) return;
  throw std::invalid_argument("weft: the output of parallel_scan has " +
                              std::to_string(output_size) + " elements, but its input has " +
                              std::to_string(input_size) + ". Resize the output first.");
}

}  // namespace weft::detail
