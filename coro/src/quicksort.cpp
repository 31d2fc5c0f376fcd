#include <array>
#include <bit>
#include <cstdint>
#include <random>

#include <weft/coro/detail/quicksort.hpp>

namespace weft::detail {

std::array<std::int64_t, 9> pivot_samples(sort_part part) noexcept {
  const std::int64_t ninth = part.size() / 9;
  // Cheaper than a remainder. Seeded by the part alone, so that a sort repeats on any executor.
  const auto mask =
      static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(ninth)) - 1);
  std::minstd_rand random(static_cast<std::uint64_t>(part.first + part.last));
  std::array<std::int64_t, 9> samples{};
  std::int64_t start = part.first + ((ninth - mask) / 2);
  for (std::int64_t& sample : samples) {
    sample = start + (static_cast<std::int64_t>(random()) & mask);
    start += ninth;
  }
  return samples;
}

std::uint64_t steps_to_sort(sort_part part) noexcept {
  const auto size = static_cast<std::uint64_t>(part.size());
  return size * std::bit_width(size) / sort_block;
}

}  // namespace weft::detail
