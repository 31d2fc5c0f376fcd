#pragma once

#include <optional>
#include <set>
#include <string>

#include "scripted_job.hpp"

namespace weft::testing::jdk {

/// All the places where weft departs from the JDK on purpose. Each function checks that weft did
/// its own thing, and then gives the JDK's word for it; otherwise, a word that no scenario has.
class differences {
 public:
  /// The outcome of a `cancel` step.
  std::string cancel(scripted_job& job, bool interrupt);
  /// The outcome of an `execute` or a `submit` on a pool that is shut down.
  std::string add_after_shutdown(const scripted_job& job, bool with_future, bool policy_aborts,
                                 const std::string& outcome);
  /// The job's entry in the `futures` line, if the JDK would have given it a future.
  std::optional<std::string> future_status(scripted_job& job) const;

 private:
  std::set<const scripted_job*> cancelled_while_running_;
  std::set<const scripted_job*> submitted_after_shutdown_;
};

}  // namespace weft::testing::jdk
