#include "introspection/wait_graph_walk.hpp"

#include <atomic>
#include <utility>

#include <weft/coro/detail/lock_core.hpp>

#include "executor/registry.hpp"
#include "introspection/labels.hpp"
#include "introspection/walking.hpp"

namespace weft::detail {
namespace {

bool is_race(stop_node& node) noexcept {
  return node.kind() == link_kind::task_scope &&
         group_join::owner_of(node).kind() != join::role::scope;
}

/// The scope that `task` has opened, if it is the task of a `with_scope`. The scope's body and its
/// children are in the same node, but have it from their awaiter or their parent.
join* scope_opened_by(const frame& task, const frame* awaiter) noexcept {
  stop_node& node = *task.node;
  if (node.kind() != link_kind::task_scope || is_race(node)) return nullptr;
  join& scope = group_join::owner_of(node);
  const bool is_inherited = awaiter != nullptr
                                ? awaiter->node == &node
                                : task.parent == &scope || task.parent->kind() == join::role::call;
  return is_inherited ? nullptr : &scope;
}

class graph_walk {
 public:
  explicit graph_walk(wait_graph& graph) noexcept : graph_(graph) {}

  void visit(stop_node& root) noexcept {
    root.walk(
        [&](stop_node& node) {
          errors_.attempt([&] { enter(node); });
          return true;
        },
        [&](stop_listener& leaf) {
          if (leaf.kind() != link_kind::wait) return;
          errors_.attempt([&] { add_wait(static_cast<wait&>(leaf)); });
        },
        [&](stop_node& /*node*/) { errors_.attempt([&] { path_.pop_back(); }); });
  }

  void finish() {
    errors_.rethrow();
    for (const auto& [address, each] : joins_) {
      // The others are running or ready.
      if (each.children_seen != each.unfinished) graph_.dependencies.set_live(each.vertex);
    }
  }

 private:
  /// What the nodes from the root down mean for a wait.
  struct surroundings {
    const wait_graph::job_record* job = nullptr;
    vertex_id top_job = no_vertex;
    bool is_shielded = false;
    bool is_interruptible = false;
    bool has_token = false;
  };

  struct join_record {
    vertex_id vertex = no_vertex;
    std::int32_t unfinished = 0;
    std::int32_t children_seen = 0;
  };

  void enter(stop_node& node) {
    surroundings here = path_.empty() ? surroundings() : path_.back();
    if (node.kind() == link_kind::job) {
      job_state& job = *node.job();
      // Assigned: a job that has ended during the walk may have had this address.
      here.job = &(
          graph_.jobs[&job] = {job_label(job.name(), job.host()->name(), job.host()->is_strand())});
      if (here.top_job == no_vertex) {
        here.top_job = graph_.job_vertices[&job] = record_of(job).vertex;
      }
    } else if (node.kind() == link_kind::shield) {
      here = {.job = here.job, .top_job = here.top_job, .is_shielded = true};
    }
    if (node.has_trigger(stop_trigger::timer) || is_race(node)) here.is_interruptible = true;
    if (node.has_trigger(stop_trigger::token)) here.has_token = true;
    path_.push_back(here);
  }

  join_record& record_of(join& joined) {
    const auto [known, is_new] = joins_.try_emplace(&joined);
    if (is_new) known->second = {graph_.dependencies.add(), joined.unfinished_children()};
    return known->second;
  }

  void add_wait(const wait& waiting) {
    const surroundings& here = path_.back();
    wait_graph::wait_record record{.vertex = graph_.dependencies.add(),
                                   .subject = waiting.waits_for(),
                                   .since = waiting.since(),
                                   .top_job = here.top_job,
                                   .is_shielded = here.is_shielded,
                                   .is_interruptible = here.is_interruptible,
                                   .has_token = here.has_token};
    record.task = add_tasks(waiting, record.vertex);
    if (!add_needs(waiting, record.needs)) graph_.dependencies.set_live(record.vertex);
    if (record.needs.empty()) return;
    const auto [known, is_new] = graph_.waits.try_emplace(&waiting);
    if (!is_new) graph_.dependencies.set_live(known->second.vertex);  // That one has ended.
    known->second = std::move(record);
  }

  /// Adds the task of `waiting`, which it returns, and its awaiters. A registered wait keeps them
  /// all from going on.
  const wait_graph::task_record* add_tasks(const wait& waiting, vertex_id needed) {
    const wait_graph::task_record* first = nullptr;
    const wait_graph::task_record** link = &first;
    const void* awaited = &waiting;
    for (frame* task = &waiting.task(); task != nullptr;) {
      const auto [known, is_new] = graph_.tasks.try_emplace(task);
      wait_graph::task_record& record = known->second;
      if (!is_new) {
        *link = &record;
        break;
      }
      record = {.vertex = graph_.dependencies.add(),
                .end = reinterpret_cast<std::uintptr_t>(awaited),
                .site = task->site,
                .job = path_.back().job};
      *std::exchange(link, &record.awaiter) = &record;
      graph_.dependencies.add_need(record.vertex, needed);

      join& parent = task->parent->counting_join();
      frame* const awaiter = parent.suspended_awaiter();
      if (join* const scope = scope_opened_by(*task, awaiter)) {
        graph_.dependencies.add_need(record.vertex, record_of(*scope).vertex);
      }
      join_record& joined = record_of(parent);
      ++joined.children_seen;
      graph_.dependencies.add_need(joined.vertex, record.vertex);
      needed = joined.vertex;
      awaited = &parent;
      task = awaiter;
    }
    return first;
  }

  /// False if something else than `needs` may end the wait.
  bool add_needs(const wait& waiting, std::vector<wait_graph::need>& needs) {
    if (!waiting.is_blocked()) return false;
    const wait_target target = waiting.target();
    if (target.lock != nullptr) return add_lock(*target.lock, needs);
    if (target.future != nullptr) {
      needs.push_back({.future = target.future});
      return true;
    }
    bool knows_all = !target.arms.empty();
    for (const wait* const arm : target.arms) knows_all = add_needs(*arm, needs) && knows_all;
    return knows_all;
  }

  bool add_lock(const lock_waiter& waiter, std::vector<wait_graph::need>& needs) {
    const lock_inspection lock(waiter);
    if (!lock) return false;
    // One that was released during the walk is in no cycle. To copy its holders again for each
    // waiter would take their number squared.
    if (first_epochs_.try_emplace(&waiter.queue(), lock.epoch()).first->second != lock.epoch()) {
      return false;
    }
    needs.push_back(
        {.lock = &waiter.queue(), .epoch = lock.epoch(), .writer_ahead = lock.writer_ahead()});
    const auto [known, is_new] = graph_.locks.try_emplace(lock.epoch());
    if (!is_new) return true;
    wait_graph::lock_record& record = known->second;
    record.vertex = graph_.dependencies.add(dependency_graph::freed_by::all);
    record.type = lock.is_shared_mutex() ? "shared_mutex" : "mutex";
    lock.for_each_hold([&](const lock_hold& hold) {
      record.holds.push_back({.guard = hold.guard.load(std::memory_order_relaxed),
                              .taken_by = hold.job.load(std::memory_order_relaxed)});
    });
    record.holds.resize(lock.holders());
    return true;
  }

  wait_graph& graph_;
  std::vector<surroundings> path_;
  std::unordered_map<const join*, join_record> joins_;
  std::unordered_map<const wait_queue*, std::uint64_t> first_epochs_;
  deferred_error errors_;
};

}  // namespace

void copy_tasks_into(wait_graph& graph) {
  graph_walk walk(graph);
  registry::for_each([&](executor_core& core) {
    for_each_root(core, [&](stop_node& root) { walk.visit(root); });
  });
  walk.finish();
}

}  // namespace weft::detail
