#pragma once

// The jobs that have not started, and so are in no stop tree.

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "executor/executor_core.hpp"

namespace weft::detail {

enum class unstarted_state : std::uint8_t { queued, waiting_for_room, delayed, periodic };

/// Jobs that read the same.
struct unstarted_group {
  unstarted_state state = unstarted_state::queued;
  bool is_on_strand = false;
  std::string name{};
  std::int64_t count = 0;
  std::chrono::nanoseconds first_due_in{};
};

struct unstarted_snapshot {
  std::vector<unstarted_group> groups{};
  bool is_complete = true;
};

/// Those of `core` and its strands. `thread_owner` has its timers, and the caller is inside
/// `registry::for_each` for that.
unstarted_snapshot snapshot_unstarted(executor_core& thread_owner, executor_core& core);

}  // namespace weft::detail
