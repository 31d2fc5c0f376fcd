#pragma once

#include <cstdint>
#include <optional>

#include "executor/executor_core.hpp"
#include "introspection/wait_graph.hpp"

namespace weft::detail {

/// Finds that a job on a `test_executor` is stuck although timers keep the clock moving.
///
/// No graph shows who has a reference to a future, a scope or a guard, and so could still break a
/// cycle. So the cycle must also outlast `patience` deadlines, and each timer that was pending.
class deadlock_watch {
 public:
  static constexpr std::int64_t patience = 10'000;

  deadlock_watch(executor_core& executor, const future_state& job) noexcept
      : executor_(executor), job_(job) {}

  /// Before each move of the clock.
  bool finds_deadlock() noexcept;
  [[nodiscard]] bool has_found() const noexcept { return has_found_; }

 private:
  bool look();
  [[nodiscard]] time_point last_deadline() const;

  executor_core& executor_;
  const future_state& job_;
  std::int64_t moves_until_look_ = patience;
  /// The graph in which the job was first stuck, and the last deadline that was pending then.
  std::optional<wait_graph> suspect_;
  time_point earliest_verdict_;
  bool has_found_ = false;
};

}  // namespace weft::detail
