// Folds a snapshot of the tasks and writes it as text.

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/dump.hpp>

#include "executor/registry.hpp"
#include "introspection/labels.hpp"
#include "introspection/lock_report.hpp"
#include "introspection/task_snapshot.hpp"
#include "introspection/unstarted_snapshot.hpp"

namespace weft {
namespace detail {
namespace {

/// Deeper entries are listed at this level, which bounds the recursion below.
constexpr std::size_t deepest_level = 32;

/// One executor's part of a dump.
struct executor_snapshot {
  std::string name;
  std::vector<task_entry> tasks{};
  unstarted_snapshot unstarted{};
};

/// What the description of an entry draws on.
struct lookups {
  function_names names;
  std::optional<lock_report> locks;
};

/// Entries that read the same, with everything below them.
struct group {
  std::string title;
  std::vector<std::string> details;
  bool is_wait = false;
  std::chrono::nanoseconds longest{};
  std::int64_t count = 1;
  std::vector<group> children;

  [[nodiscard]] std::string identity() const {
    std::string text = title;
    for (const std::string& line : details) text += line;
    for (const group& child : children) {
      text += fmt::format("({} {})", child.count, child.identity());
    }
    return text;
  }

  void take_times_of(const group& twin) {
    longest = std::max(longest, twin.longest);
    for (std::size_t i = 0; i < children.size(); ++i) children[i].take_times_of(twin.children[i]);
  }
};

group describe_wait(task_entry entry, lookups& known) {
  function_names& names = known.names;
  const auto is_library_code = [&](const auto& site) { return names.is_library_code(site); };
  // The user's own lines say more than weft's, unless there are none.
  if (!std::ranges::all_of(entry.sites, is_library_code)) {
    std::erase_if(entry.sites, is_library_code);
  }
  const std::source_location& site = entry.sites.front();
  group result;
  result.title = fmt::format("{} waits for {} at {}, on '{}'", names.of(site), entry.subject,
                             place_of(site), printable(entry.executor));
  result.is_wait = true;
  result.longest = entry.waited;
  if (known.locks.has_value()) result.details = known.locks->holders_of(entry.locks);
  for (const std::source_location& awaiter : std::span(entry.sites).subspan(1)) {
    result.details.push_back(
        fmt::format("awaited by {} at {}", names.of(awaiter), place_of(awaiter)));
  }
  if (entry.has_more_awaiters) result.details.emplace_back("awaited by more, which are left out");
  return result;
}

group describe(task_entry entry, lookups& known) {
  if (entry.kind == link_kind::wait) return describe_wait(std::move(entry), known);
  group result;
  if (entry.kind == link_kind::task_scope) {
    result.title = "scope";
    return result;
  }
  result.title = job_label(entry.subject, entry.executor, entry.is_on_strand);
  return result;
}

/// Takes the entries of one level, and those below them, from the front of `entries`.
std::vector<group> fold(std::span<task_entry>& entries, std::size_t level, lookups& tables) {
  std::map<std::string, group> groups;
  while (!entries.empty() && entries.front().depth >= level) {
    group next = describe(std::move(entries.front()), tables);
    entries = entries.subspan(1);
    if (level < deepest_level) {
      next.children = fold(entries, level + 1, tables);
      if (!next.is_wait && next.children.empty()) next.title += ", running or ready";
    }
    std::string identity = next.identity();
    if (const auto known = groups.find(identity); known != groups.end()) {
      ++known->second.count;
      known->second.take_times_of(next);
    } else {
      groups.emplace(std::move(identity), std::move(next));
    }
  }
  std::vector<group> folded;
  folded.reserve(groups.size());
  for (auto& [identity, each] : groups) folded.push_back(std::move(each));
  return folded;
}

void write(std::string& text, const std::vector<group>& groups, std::size_t level, bool many) {
  const std::string indent(2 * level, ' ');
  for (const group& each : groups) {
    const bool several = many || each.count > 1;
    text += indent + counted(each.count, each.title);
    if (each.is_wait) {
      text += fmt::format(", for {}{:.3f} s", several ? "up to " : "",
                          std::chrono::duration<double>(each.longest).count());
    }
    text += '\n';
    for (const std::string& line : each.details) text += fmt::format("{}    {}\n", indent, line);
    write(text, each.children, level + 1, several);
  }
}

std::string state_of(const unstarted_group& jobs) {
  if (jobs.state == unstarted_state::queued) return "queued";
  if (jobs.state == unstarted_state::waiting_for_room) return "waiting for room";
  return fmt::format(
      "{}, {}due in {:.3f} s", jobs.state == unstarted_state::periodic ? "periodic" : "delayed",
      jobs.count > 1 ? "the first " : "", std::chrono::duration<double>(jobs.first_due_in).count());
}

void write(std::string& text, executor_snapshot& executor, lookups& known) {
  text += fmt::format("executor '{}'\n", printable(executor.name));
  std::span<task_entry> rest(executor.tasks);
  write(text, fold(rest, 0, known), 1, false);
  for (const unstarted_group& jobs : executor.unstarted.groups) {
    const std::string label = job_label(jobs.name, executor.name, jobs.is_on_strand);
    text += fmt::format("  {}, {}\n", counted(jobs.count, label), state_of(jobs));
  }
  if (!executor.unstarted.is_complete) text += "  queued jobs are left out: the queue is locked\n";
}

std::string format_dump(std::span<executor_snapshot> executors) {
  std::vector<const wait*> in_graph;
  for (const executor_snapshot& executor : executors) {
    for (const task_entry& entry : executor.tasks) {
      if (entry.is_in_graph) in_graph.push_back(entry.address);
    }
  }
  lookups known;
  if (!in_graph.empty()) known.locks.emplace(known.names);
  std::string text;
  for (executor_snapshot& executor : executors) write(text, executor, known);
  if (known.locks.has_value()) text += known.locks->cycles_behind(in_graph);
  return text;
}

}  // namespace

std::string dump_tasks_of(executor_core& core) {
  executor_snapshot only{.name = std::string(core.name()), .tasks = snapshot_tasks(core, true)};
  // A strand's timers are those of its base, which may be gone.
  registry::for_each([&](executor_core& each) {
    if (&each == core.thread_owner()) only.unstarted = snapshot_unstarted(each, core);
  });
  return format_dump({&only, 1});
}

}  // namespace detail

std::string dump_tasks() {
  std::vector<detail::executor_snapshot> snapshots;
  detail::registry::for_each([&](detail::executor_core& core) {
    snapshots.push_back({.name = std::string(core.name()),
                         .tasks = detail::snapshot_tasks(core, false),
                         .unstarted = detail::snapshot_unstarted(core, core)});
  });
  return detail::format_dump(snapshots);
}

std::string dump_tasks(const executor& only) { return detail::dump_tasks_of(only.core()); }

}  // namespace weft
