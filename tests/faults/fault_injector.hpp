#pragma once

#include <atomic>
#include <cstdint>
#include <limits>

namespace weft::testing {

/// Decides which requests for a resource fail. Relaxed throughout, so that it lends the code under
/// test no ordering.
class fault_injector {
 public:
  static constexpr std::int64_t for_good = std::numeric_limits<std::int32_t>::max();

  /// Grants `granted` more requests, on whichever threads, and then refuses `refused` of them.
  void begin(std::int64_t granted, std::int64_t refused) noexcept {
    length_.store(refused, std::memory_order_relaxed);
    position_.store(-granted, std::memory_order_relaxed);
  }

  /// True if a request was refused.
  bool end() noexcept { return position_.exchange(never, std::memory_order_relaxed) > 0; }

  /// Counts a request.
  [[nodiscard]] bool refuses() noexcept {
    const std::int64_t position = position_.fetch_add(1, std::memory_order_relaxed);
    return position >= 0 && position < length_.load(std::memory_order_relaxed);
  }

 private:
  static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::min();

  std::atomic<std::int64_t> position_{never};
  std::atomic<std::int64_t> length_{0};
};

}  // namespace weft::testing
