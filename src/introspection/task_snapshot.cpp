#include "introspection/task_snapshot.hpp"

#include <algorithm>
#include <utility>

#include <weft/coro/detail/lock_core.hpp>

#include "introspection/walking.hpp"
#include "jobs/switch_job.hpp"

namespace weft::detail {
namespace {

constexpr std::size_t most_sites = 24;

bool is_shown(const stop_node& node) noexcept {
  return node.kind() == link_kind::job || node.kind() == link_kind::task_scope;
}

task_entry describe(stop_node& node, std::size_t depth) {
  task_entry entry{.depth = depth, .kind = node.kind()};
  if (node.kind() == link_kind::job) {
    entry.subject = node.job()->name();
    entry.executor = node.job()->host()->name();
    entry.is_on_strand = node.job()->host()->is_strand();
  }
  return entry;
}

void note_targets(const wait& waiting, task_entry& entry) {
  if (!waiting.is_blocked()) return;
  const wait_target target = waiting.target();
  if (target.lock != nullptr) entry.locks.push_back(&target.lock->queue());
  entry.is_in_graph = entry.is_in_graph || target.lock != nullptr || target.future != nullptr;
  for (const wait* const arm : target.arms) note_targets(*arm, entry);
}

/// A registered wait keeps its task, and so every awaiter above it, from going on.
task_entry describe(const wait& waiting, std::size_t depth) {
  const scheduler& home = *waiting.task().home;
  task_entry entry{.depth = depth,
                   .kind = link_kind::wait,
                   .subject = waiting.waits_for(),
                   .executor = std::string(home.name()),
                   .is_blocked = waiting.is_blocked(),
                   .since = waiting.since(),
                   .waited = std::max(home.coarse_now(), waiting.since()) - waiting.since(),
                   .address = &waiting};
  note_targets(waiting, entry);
  frame* task = &waiting.task();
  for (; task != nullptr && entry.sites.size() < most_sites;
       task = task->parent->suspended_awaiter()) {
    entry.sites.push_back(task->site);
  }
  entry.has_more_awaiters = task != nullptr;
  return entry;
}

class collector {
 public:
  /// `on_switched` is called, under the root's lock, for each task that switched to its executor.
  template <class OnSwitched>
  void collect(stop_node& top, OnSwitched on_switched) noexcept {
    top.walk(
        [&](stop_node& node) {
          if (is_shown(node)) errors.attempt([&] { entries.push_back(describe(node, depth_)); });
          depth_ += is_shown(node) ? 1 : 0;
          return true;
        },
        [&](stop_listener& leaf) {
          errors.attempt([&] {
            if (leaf.kind() == link_kind::wait) {
              entries.push_back(describe(static_cast<wait&>(leaf), depth_));
            } else if (leaf.kind() == link_kind::relay) {
              on_switched(static_cast<switch_job::relay&>(leaf).owner);
            }
          });
        },
        [&](const stop_node& node) { depth_ -= is_shown(node) ? 1 : 0; });
  }

  std::vector<task_entry> entries;
  deferred_error errors;

 private:
  std::size_t depth_ = 0;
};

}  // namespace

std::vector<task_entry> snapshot_tasks(executor_core& core, bool with_switched) {
  collector all;
  for_each_root(core, [&](stop_node& root) {
    all.collect(root, [&](switch_job& switched) {
      // Its relay is listed, so it has not begun to end. One that is returning is in this tree.
      if (with_switched && switched.is_new_work()) all.collect(switched, [](switch_job&) {});
    });
  });
  all.errors.rethrow();
  return std::move(all.entries);
}

std::string running_job_name(executor_core& core, const job_state* job) {
  std::string name;
  deferred_error errors;
  const auto look_at = [&](const job_state* candidate) {
    if (candidate == job) errors.attempt([&] { name = candidate->name(); });
  };
  for_each_root(core, [&](stop_node& root) {
    root.walk(
        [&](stop_node& node) {
          if (&node != &root) look_at(node.job());
          return &node == &root;
        },
        [&](stop_listener& leaf) { look_at(&static_cast<switch_job::relay&>(leaf).owner); },
        [](stop_node&) {});
  });
  errors.rethrow();
  return name;
}

}  // namespace weft::detail
