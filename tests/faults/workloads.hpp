#pragma once

#include <array>
#include <ostream>

#include "faults/job_tracker.hpp"

namespace weft::testing {

/// A small program that makes its own executors. It lets the error of a shortage escape.
struct workload {
  const char* name;
  void (*run)(job_tracker& jobs);

  friend std::ostream& operator<<(std::ostream& out, const workload& self) {
    return out << self.name;
  }
};

extern const std::array<workload, 14> task_workloads;
extern const std::array<workload, 8> io_workloads;

}  // namespace weft::testing
