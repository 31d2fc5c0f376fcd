#pragma once

// Who waits for whom, across all executors. Tasks, joins, waits and locks are vertices. A task
// needs the wait or the join that it is suspended on, a join its children, a wait its lock or its
// job, and a lock its holders.
//
// Whatever is not known counts as *live*. So does a task with any live child, which may have
// borrowed its guard or may throw. What is left is *stuck*, and only a cancellation ends it.
//
// The tasks run on while they are copied, so one graph may show a cycle that never was. A wait that
// is the same in two graphs, on a lock that was not released between them, lasted all that time. A
// cycle of such waits is real.

#include <cstdint>
#include <source_location>
#include <string>
#include <unordered_map>
#include <vector>

#include <weft/coro/detail/wait_queue.hpp>

#include "introspection/dependency_graph.hpp"

namespace weft::detail {

/// No pointer in it may be followed, except to another of its records.
struct wait_graph {
  struct job_record {
    std::string label;
  };

  struct task_record {
    vertex_id vertex = no_vertex;
    /// From its address to here is sure to be its frame: this is where its awaiter lies.
    std::uintptr_t end = 0;
    std::source_location site{};
    const job_record* job = nullptr;
    const task_record* awaiter = nullptr;
  };

  struct hold_record {
    std::uintptr_t guard = 0;
    const job_state* taken_by = nullptr;
    /// What the two above were found to be, if anything.
    const task_record* task = nullptr;
    const job_record* job = nullptr;
  };

  struct lock_record {
    vertex_id vertex = no_vertex;
    const char* type = "";
    std::vector<hold_record> holds{};
  };

  /// What a wait or an arm waits for: a lock in one epoch, or a future.
  struct need {
    const wait_queue* lock = nullptr;
    std::uint64_t epoch = 0;
    const wait* writer_ahead = nullptr;
    const future_state* future = nullptr;

    bool operator==(const need&) const = default;
  };

  /// Of a wait that is blocked, and has a need.
  struct wait_record {
    vertex_id vertex = no_vertex;
    const char* subject = "";
    time_point since{};
    const task_record* task = nullptr;
    std::vector<need> needs{};
    /// The vertex of the job at the top of its tree.
    vertex_id top_job = no_vertex;
    bool is_shielded = false;
    /// Whether a timeout or a rival in `when_any` may cancel it, and whether a stop token may.
    bool is_interruptible = false;
    bool has_token = false;
  };

  /// Copies the tasks of every executor. It holds the trees' locks only for that.
  static wait_graph take();

  wait_graph() = default;
  wait_graph(wait_graph&&) = default;
  wait_graph& operator=(wait_graph&&) = default;
  ~wait_graph() = default;

  /// Takes the waits that have changed since `earlier` out of every cycle.
  void keep_unchanged_since(const wait_graph& earlier);
  /// Counts as live, too, what a stop token or another task of its own job could cancel.
  void allow_for_cancellation();
  /// False if it is not a job that has started.
  [[nodiscard]] bool is_stuck(const future_state& job) const;

  dependency_graph dependencies;
  std::unordered_map<const job_state*, job_record> jobs;
  std::unordered_map<const future_state*, vertex_id> job_vertices;
  std::unordered_map<const frame*, task_record> tasks;
  std::unordered_map<const wait*, wait_record> waits;
  std::unordered_map<std::uint64_t, lock_record> locks;  // By epoch.

 private:
  void link_holders();
  void link_waits();
  /// Sets live the waits that `may_be_cancelled`, and those of the jobs that they wait for.
  void spread_cancellation(bool wait_record::* may_be_cancelled);
};

}  // namespace weft::detail
