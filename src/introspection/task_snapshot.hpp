#pragma once

// src/introspection: what looks into running executors from outside, which is the task dump and the
// reports that are built on it.

#include <chrono>
#include <cstddef>
#include <source_location>
#include <string>
#include <vector>

#include "executor/executor_core.hpp"

namespace weft::detail {

class wait_queue;

/// One job, scope or waiting task, copied out of the stop tree.
struct task_entry {
  std::size_t depth = 0;
  link_kind kind = link_kind::job;
  /// A job's name, or what a task waits for.
  std::string subject{};
  std::string executor{};
  bool is_on_strand = false;
  /// False for a wait that has ended, and whose task has yet to run.
  bool is_blocked = false;
  time_point since{};
  std::chrono::nanoseconds waited{};
  /// Where the task and then its awaiters are suspended.
  std::vector<std::source_location> sites{};
  bool has_more_awaiters = false;
  /// To look a wait up in a `wait_graph`, if it waits for a lock or a job. They may dangle.
  bool is_in_graph = false;
  const wait* address = nullptr;
  std::vector<const wait_queue*> locks{};
};

/// Everything below the roots of `core` and its strands, parents first. It holds the tree's locks
/// only to copy.
/// `with_switched` adds the tasks that came here by `schedule()`, and belong to another's tree.
std::vector<task_entry> snapshot_tasks(executor_core& core, bool with_switched);

/// The name of `job` if it is running on `core`. The pointer may dangle.
std::string running_job_name(executor_core& core, const job_state* job);

/// `dump_tasks` for one executor.
std::string dump_tasks_of(executor_core& core);

}  // namespace weft::detail
