#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "counter.hpp"

namespace counts {

struct measurement {
  /// The tasks, jobs or messages that were counted.
  std::int64_t units;
  totals counted;
};

struct workload {
  std::string_view name;
  std::string_view unit;
  /// Makes a pool, warms it up, and counts one run on it. Throws if the result is wrong.
  measurement (*run)(int workers);
};

std::span<const workload> all_workloads();

/// One fork into as many leaves as workers, each of which holds its worker until all have begun.
measurement wide_fork(int workers);

}  // namespace counts
