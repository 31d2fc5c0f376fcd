#pragma once

#include <sched.h>

#include <array>
#include <cstddef>

namespace weft::detail {

/// An affinity mask with room for as many CPUs as Linux supports; a `cpu_set_t` has 1024.
class cpu_set {
 public:
  static constexpr int capacity = 8192;
  static constexpr std::size_t bytes = capacity / 8;

  static cpu_set of_this_thread() noexcept {
    cpu_set mask;
    ::sched_getaffinity(0, bytes, mask.native());
    return mask;
  }

  [[nodiscard]] cpu_set_t* native() noexcept { return sets_.data(); }
  void add(int cpu) noexcept { CPU_SET_S(static_cast<std::size_t>(cpu), bytes, native()); }
  [[nodiscard]] int count() noexcept { return CPU_COUNT_S(bytes, native()); }

 private:
  std::array<cpu_set_t, bytes / sizeof(cpu_set_t)> sets_{};
};

}  // namespace weft::detail
