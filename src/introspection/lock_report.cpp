#include "introspection/lock_report.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

namespace weft::detail {
namespace {

constexpr std::size_t most_holder_lines = 8;
constexpr int most_library_frames = 24;

/// Equal texts, in their order.
using text_counts = std::map<std::string, std::int64_t>;

/// Takes a second graph only if the first has a cycle to confirm.
wait_graph confirmed_graph() {
  wait_graph first = wait_graph::take();
  if (first.dependencies.cycles(vertex_set(first.dependencies.size(), true)).empty()) return first;
  wait_graph second = wait_graph::take();
  second.keep_unchanged_since(first);
  return second;
}

}  // namespace

lock_report::lock_report(function_names& names) : names_(names), graph_(confirmed_graph()) {
  for (const auto& [address, waiting] : graph_.waits) {
    for (const wait_graph::need& needed : waiting.needs) {
      if (needed.lock == nullptr) continue;
      std::uint64_t& latest = epochs_[needed.lock];
      latest = std::max(latest, needed.epoch);
    }
  }
}

const std::source_location& lock_report::site_of(const wait_graph::task_record& task) {
  const wait_graph::task_record* each = &task;
  for (int i = 0; i < most_library_frames && each != nullptr; ++i, each = each->awaiter) {
    if (!names_.is_library_code(each->site)) return each->site;
  }
  return task.site;
}

std::string lock_report::describe(const wait_graph::hold_record& hold) {
  if (hold.job == nullptr) return "an unknown owner";
  if (hold.task == nullptr) return hold.job->label;
  const std::source_location& site = site_of(*hold.task);
  return fmt::format("{} at {}, in {}", names_.of(site), place_of(site), hold.job->label);
}

const std::vector<std::string>& lock_report::describe(const wait_graph::lock_record& lock) {
  std::vector<std::string>& lines = lines_[&lock];
  if (!lines.empty()) return lines;
  text_counts holders;
  for (const wait_graph::hold_record& hold : lock.holds) ++holders[describe(hold)];
  std::int64_t left_out = 0;
  for (const auto& [text, count] : holders) {
    if (lines.size() == most_holder_lines) {
      left_out += count;
    } else {
      lines.push_back(fmt::format("{} held by {}", lock.type, counted(count, text)));
    }
  }
  if (left_out > 0) lines.push_back(fmt::format("{} held by {} more", lock.type, left_out));
  return lines;
}

std::vector<std::string> lock_report::holders_of(std::span<const wait_queue* const> locks) {
  std::vector<std::string> all;
  for (const wait_queue* const lock : locks) {
    const auto epoch = epochs_.find(lock);
    if (epoch == epochs_.end()) continue;  // Its waiters have gone meanwhile.
    for (const std::string& line : describe(graph_.locks.at(epoch->second))) {
      if (std::ranges::find(all, line) == all.end()) all.push_back(line);
    }
  }
  return all;
}

std::string lock_report::describe(const wait_graph::wait_record& waiting) {
  const std::source_location& site = site_of(*waiting.task);
  std::string text = fmt::format("{} waits for {} at {}, in {}\n", names_.of(site), waiting.subject,
                                 place_of(site), waiting.task->job->label);
  std::vector<const wait_queue*> locks(waiting.needs.size());
  std::ranges::transform(waiting.needs, locks.begin(), &wait_graph::need::lock);
  for (const std::string& line : holders_of(locks)) text += fmt::format("      {}\n", line);
  return text;
}

std::string lock_report::describe(const std::vector<std::vector<vertex_id>>& cycles,
                                  const char* heading) {
  if (cycles.empty()) return {};
  std::vector<const wait_graph::wait_record*> wait_at(graph_.dependencies.size());
  for (const auto& [address, waiting] : graph_.waits) wait_at[waiting.vertex] = &waiting;
  text_counts sections;
  for (const std::vector<vertex_id>& cycle : cycles) {
    text_counts members;
    for (const vertex_id id : cycle) {
      if (wait_at[id] != nullptr) ++members[describe(*wait_at[id])];
    }
    std::string section = fmt::format("{}:\n", heading);
    for (const auto& [text, count] : members) section += "  " + counted(count, text);
    if (!members.empty()) ++sections[section];
  }
  std::string all;
  for (const auto& [text, count] : sections) all += counted(count, text);
  return all;
}

std::string lock_report::cycles_behind(std::span<const wait* const> waits) {
  const dependency_graph& dependencies = graph_.dependencies;
  std::vector<vertex_id> starts;
  for (const wait* const address : waits) {
    const auto known = graph_.waits.find(address);
    if (known != graph_.waits.end()) starts.push_back(known->second.vertex);
  }
  const vertex_set reached = dependencies.reachable_from(std::move(starts));
  std::vector<std::vector<vertex_id>> others = dependencies.cycles(reached);
  if (others.empty()) return {};

  vertex_set stuck = dependencies.stuck();
  for (vertex_id id = 0; id < stuck.size(); ++id) stuck[id] = stuck[id] && reached[id];
  std::erase_if(others, [&](const std::vector<vertex_id>& cycle) {
    return std::ranges::any_of(cycle, [&](vertex_id id) -> bool { return stuck[id]; });
  });
  return describe(dependencies.cycles(stuck), "deadlock") +
         describe(others, "deadlock, unless a timeout or another task ends it");
}

}  // namespace weft::detail
