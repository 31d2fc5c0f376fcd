#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "platform/topology.hpp"

namespace weft::detail {

/// Which workers a thief should try first: those with which it shares the most caches. Workers are
/// not pinned, so this goes by the CPU on which each was last seen. That is only a hint, and all
/// accesses are relaxed.
class victim_order {
 public:
  victim_order(int workers, const topology& machine);

  /// From any thread. `cpu` may be -1, for unknown.
  void set_cpu(int worker, int cpu) noexcept;

  /// Puts the nearest of `victims` first, in linear time. Those equally far keep their order.
  /// `scratch` must be at least as long.
  void sort(int thief, std::span<int> victims, std::span<int> scratch) const noexcept;

 private:
  [[nodiscard]] int cpu_of(int worker) const noexcept;

  topology machine_;
  std::vector<std::atomic<int>> cpus_;
};

}  // namespace weft::detail
