#pragma once

// Priorities on a work-stealing pool. They fall into three *bands*, each with queues of its own. A
// worker serves the highest band that has work, but for a slice now and then.

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>

namespace weft::detail {

class job_state;

/// In the order in which they are served. It indexes a `per_band` and a `band_set`.
enum band : std::uint8_t { high_band, normal_band, low_band };

template <class T>
using per_band = std::array<T, 3>;
using band_set = std::bitset<3>;

inline constexpr per_band<band> all_bands{high_band, normal_band, low_band};

/// Work that is part of no job is normal.
band band_of(const job_state* job) noexcept;
/// Of a set that is not empty.
band highest_of(band_set bands) noexcept;

/// Decides which band a worker serves.
class band_picker {
 public:
  /// A band that has waited for this many slices gets the next one.
  static constexpr int most_slices_waited = 15;

  /// `waiting` are the bands that have work, the running one included.
  void end_slice(band_set waiting) noexcept;
  /// One of `waiting`, which is not empty.
  band pick(band_set waiting) noexcept;

 private:
  per_band<int> slices_waited_{};
  /// The band that has this slice out of its order.
  std::optional<band> overdue_;
};

}  // namespace weft::detail
