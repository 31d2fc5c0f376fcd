#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace weft::detail {

/// How far apart the CPUs of a machine are. They go by the kernel's numbers, as in `sched_getcpu`.
class topology {
 public:
  /// What two CPUs may share: a core, five levels of cache, a NUMA node and a package.
  static constexpr int levels = 8;

  /// A flat topology, which knows no CPU.
  topology() = default;

  /// Loaded by the first call. Flat without hwloc, or if that cannot read the machine.
  static const topology& of_this_machine();

  /// From one of hwloc's synthetic descriptions, such as "pack:2 l3:4 core:8 pu:2". Flat without
  /// hwloc, or if the description is malformed.
  static topology synthetic(const char* description);

  [[nodiscard]] bool knows(int cpu) const noexcept {
    return static_cast<std::size_t>(cpu) < places_.size();
  }

  /// The number of levels that the two do not share, which is all of them for an unknown CPU. A
  /// count suits any nesting: a NUMA node holds several L3s on some chips, and half of one on
  /// others.
  [[nodiscard]] int distance(int from, int to) const noexcept;

 private:
  /// For each level, the lowest CPU that shares it.
  using place = std::array<int, levels>;

  /// Reads this machine if there is no description.
  explicit topology(const char* description);

  std::vector<place> places_;
};

}  // namespace weft::detail
