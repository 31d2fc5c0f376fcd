// Folds a snapshot of the tasks and writes it as text.

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/dump.hpp>

#include "executor/registry.hpp"
#include "introspection/function_name.hpp"
#include "introspection/task_snapshot.hpp"

namespace weft {
namespace detail {
namespace {

/// Deeper entries are listed at this level, which bounds the recursion below.
constexpr std::size_t deepest_level = 32;

/// Remembers the short names, since many tasks wait in the same few functions.
class function_names {
 public:
  const std::string& of(const std::source_location& site) {
    const auto [known, is_new] = names_.try_emplace(site.function_name());
    if (is_new) known->second = short_function_name(site.function_name());
    return known->second;
  }

 private:
  std::map<const char*, std::string> names_;
};

std::string place_of(const std::source_location& site) {
  return fmt::format("{}:{}", site.file_name(), site.line());
}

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

group describe_wait(task_entry entry, function_names& names) {
  const auto is_library_code = [&](const auto& site) {
    return names.of(site).starts_with("weft::");
  };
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
  for (const std::source_location& awaiter : std::span(entry.sites).subspan(1)) {
    result.details.push_back(
        fmt::format("awaited by {} at {}", names.of(awaiter), place_of(awaiter)));
  }
  if (entry.has_more_awaiters) result.details.emplace_back("awaited by more, which are left out");
  return result;
}

group describe(task_entry entry, function_names& names) {
  if (entry.kind == link_kind::wait) return describe_wait(std::move(entry), names);
  group result;
  if (entry.kind == link_kind::task_scope) {
    result.title = "scope";
    return result;
  }
  const std::string name = entry.subject.empty() ? "" : " '" + printable(entry.subject) + "'";
  result.title = fmt::format("job{} on {}'{}'", name, entry.is_on_strand ? "a strand of " : "",
                             printable(entry.executor));
  return result;
}

/// Takes the entries of one level, and those below them, from the front of `entries`.
std::vector<group> fold(std::span<task_entry>& entries, std::size_t level, function_names& names) {
  std::map<std::string, group> groups;
  while (!entries.empty() && entries.front().depth >= level) {
    group next = describe(std::move(entries.front()), names);
    entries = entries.subspan(1);
    if (level < deepest_level) {
      next.children = fold(entries, level + 1, names);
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
    text += indent + (each.count > 1 ? fmt::format("{} x ", each.count) : "") + each.title;
    if (each.is_wait) {
      text += fmt::format(", for {}{:.3f} s", several ? "up to " : "",
                          std::chrono::duration<double>(each.longest).count());
    }
    text += '\n';
    for (const std::string& line : each.details) text += fmt::format("{}    {}\n", indent, line);
    write(text, each.children, level + 1, several);
  }
}

std::string format_tasks(std::string_view executor, std::vector<task_entry> entries) {
  std::string text = fmt::format("executor '{}'\n", printable(executor));
  std::span<task_entry> rest(entries);
  function_names names;
  write(text, fold(rest, 0, names), 1, false);
  return text;
}

}  // namespace

std::string dump_tasks_of(executor_core& core) {
  return format_tasks(core.name(), snapshot_tasks(core, true));
}

}  // namespace detail

std::string dump_tasks() {
  std::vector<std::pair<std::string, std::vector<detail::task_entry>>> snapshots;
  detail::registry::for_each([&](detail::executor_core& core) {
    snapshots.emplace_back(core.name(), detail::snapshot_tasks(core, false));
  });
  std::string text;
  for (auto& [name, entries] : snapshots) text += detail::format_tasks(name, std::move(entries));
  return text;
}

std::string dump_tasks(const executor& only) { return detail::dump_tasks_of(only.core()); }

}  // namespace weft
