// Links the records that the walk has copied, and compares two graphs.

#include "introspection/wait_graph.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "introspection/wait_graph_walk.hpp"

namespace weft::detail {
namespace {

/// Null if `map` has no such key.
template <class Map>
auto* value_at(Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found != map.end() ? &found->second : nullptr;
}

}  // namespace

wait_graph wait_graph::take() {
  wait_graph graph;
  copy_tasks_into(graph);
  graph.link_holders();
  graph.link_waits();
  graph.spread_cancellation(&wait_record::is_interruptible);
  return graph;
}

void wait_graph::link_holders() {
  if (locks.empty()) return;
  using located = std::pair<std::uintptr_t, const task_record*>;
  std::vector<located> by_address;
  by_address.reserve(tasks.size());
  for (const auto& [address, task] : tasks) {
    by_address.emplace_back(reinterpret_cast<std::uintptr_t>(address), &task);
  }
  std::ranges::sort(by_address, {}, &located::first);

  for (auto& [epoch, lock] : locks) {
    for (hold_record& hold : lock.holds) {
      const auto above = std::ranges::upper_bound(by_address, hold.guard, {}, &located::first);
      if (above != by_address.begin() && hold.guard < std::prev(above)->second->end) {
        hold.task = std::prev(above)->second;
        dependencies.add_need(lock.vertex, hold.task->vertex);
      }
      hold.job = hold.task != nullptr ? hold.task->job : value_at(jobs, hold.taken_by);
    }
  }
}

void wait_graph::link_waits() {
  const auto vertex_of = [this](const need& needed) {
    if (needed.writer_ahead != nullptr) {
      const wait_record* const writer = value_at(waits, needed.writer_ahead);
      return writer != nullptr ? writer->vertex : no_vertex;
    }
    if (needed.lock != nullptr) return locks.at(needed.epoch).vertex;
    const vertex_id* const job = value_at(job_vertices, needed.future);
    return job != nullptr ? *job : no_vertex;
  };
  for (const auto& [address, waiting] : waits) {
    for (const need& needed : waiting.needs) {
      if (const vertex_id vertex = vertex_of(needed); vertex != no_vertex) {
        dependencies.add_need(waiting.vertex, vertex);
      } else {
        dependencies.set_live(waiting.vertex);
      }
    }
  }
}

void wait_graph::spread_cancellation(bool wait_record::* may_be_cancelled) {
  std::unordered_multimap<vertex_id, const wait_record*> by_job;  // Those not reached yet.
  std::vector<const wait_record*> reached;
  for (const auto& [address, waiting] : waits) {
    if (waiting.*may_be_cancelled) {
      reached.push_back(&waiting);
    } else if (!waiting.is_shielded) {
      by_job.emplace(waiting.top_job, &waiting);
    }
  }
  while (!reached.empty()) {
    const wait_record& waiting = *reached.back();
    reached.pop_back();
    dependencies.set_live(waiting.vertex);
    for (const need& needed : waiting.needs) {
      const vertex_id* const job = value_at(job_vertices, needed.future);
      if (job == nullptr) continue;
      const auto [first, last] = by_job.equal_range(*job);
      for (auto each = first; each != last; ++each) reached.push_back(each->second);
      by_job.erase(first, last);
    }
  }
}

void wait_graph::keep_unchanged_since(const wait_graph& earlier) {
  for (const auto& [address, waiting] : waits) {
    const wait_record* const before = value_at(earlier.waits, address);
    if (before == nullptr || before->since != waiting.since || before->needs != waiting.needs) {
      dependencies.cut_loose(waiting.vertex);
    }
  }
  for (const auto& [epoch, lock] : locks) {
    const lock_record* const before = value_at(earlier.locks, epoch);
    if (before == nullptr || !std::ranges::equal(before->holds, lock.holds, {}, &hold_record::guard,
                                                 &hold_record::guard)) {
      dependencies.cut_loose(lock.vertex);
    }
  }
}

void wait_graph::allow_for_cancellation() {
  spread_cancellation(&wait_record::has_token);
  for (const auto& [address, waiting] : waits) {
    if (!waiting.is_shielded) dependencies.add_need(waiting.vertex, waiting.top_job);
  }
}

bool wait_graph::is_stuck(const future_state& job) const {
  const vertex_id* const vertex = value_at(job_vertices, &job);
  return vertex != nullptr && dependencies.stuck()[*vertex];
}

}  // namespace weft::detail
