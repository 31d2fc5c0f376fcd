#pragma once

#include <cstdint>
#include <optional>

#include "executor/executor_core.hpp"
#include "introspection/wait_graph.hpp"

namespace weft::detail {

/// Finds that a job on a `test_executor` is stuck although timers keep the clock moving.
///
/// No graph shows who has a reference to a future, a scope or a guard, and so could still break a
/// cycle. So there is no verdict while any executor has a timer other than a periodic job's, and
/// the cycle must outlast `patience` deadlines and the next run of each periodic job.
class deadlock_watch {
 public:
  static constexpr std::int64_t patience = 10'000;
  /// How many looks it waits for that run, or a monthly job would hide the deadlock again.
  static constexpr int most_looks = 20;

  deadlock_watch(executor_core& executor, const future_state& job) noexcept
      : executor_(executor), job_(job) {}

  /// Before each move of the clock.
  bool finds_deadlock() noexcept;
  [[nodiscard]] bool has_found() const noexcept { return has_found_; }

 private:
  struct pending_timers {
    bool are_all_periodic = true;
    /// Of its own executor.
    time_point last_deadline;
  };

  bool look();
  [[nodiscard]] pending_timers find_timers() const;

  executor_core& executor_;
  const future_state& job_;
  std::int64_t moves_until_look_ = patience;
  /// The graph in which the job was first stuck, and the last deadline that was pending then.
  std::optional<wait_graph> suspect_;
  time_point earliest_verdict_;
  int looks_at_suspect_ = 0;
  bool has_found_ = false;
};

}  // namespace weft::detail
