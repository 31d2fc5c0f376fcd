#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <exception>
#include <functional>
#include <string>

#include "faults/fault_injector.hpp"
#include "faults/workloads.hpp"

namespace weft::testing {

/// A resource that runs short.
struct shortage {
  /// Lets that many requests succeed first.
  std::function<void(std::int64_t granted)> begin;
  /// Ends it. False if the workload had all it wanted, so that it must have succeeded.
  std::function<bool()> end;
  /// Whether an error names this shortage.
  std::function<bool(const std::exception&)> explains;
};

/// Runs a workload again and again, with the shortage beginning one request later each time.
class shortage_test : public ::testing::TestWithParam<workload> {
 protected:
  shortage_test();
  ~shortage_test() override;

  /// Checks each time that no accepted job is lost, that nothing leaks, and that every error is one
  /// which the shortage explains. Gives the number of runs that had an error.
  static int sweep(const shortage& lacking);

  /// `sweep` twice: with one request refused, and with all from there on.
  static int sweep(fault_injector& source,
                   const std::function<bool(const std::exception&)>& explains);

  /// Sets `WEFT_IO_BACKEND` for the rest of the test. Empty leaves the choice to the library.
  static void use_backend(const char* value);

 private:
  std::string backend_before_;
};

}  // namespace weft::testing
