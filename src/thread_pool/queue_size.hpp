#pragma once

#include <atomic>
#include <cstdint>

namespace weft::detail {

/// A count that changes under the pool's lock. Relaxed: without the lock it is only a hint.
class queue_size {
 public:
  [[nodiscard]] std::int64_t get() const noexcept { return count_.load(std::memory_order_relaxed); }
  void add(std::int64_t change) noexcept {
    count_.store(get() + change, std::memory_order_relaxed);
  }

 private:
  std::atomic<std::int64_t> count_{0};
};

}  // namespace weft::detail
