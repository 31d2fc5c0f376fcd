#include "tracing/unfinished_waits.hpp"

#include <algorithm>
#include <utility>

#include "executor/registry.hpp"
#include "introspection/labels.hpp"
#include "introspection/task_snapshot.hpp"

namespace weft::detail {

std::vector<unfinished_wait> find_unfinished_waits() {
  std::vector<unfinished_wait> waits;
  function_names names;
  const auto is_users = [&](const auto& site) { return !names.is_library_code(site); };
  registry::for_each([&](executor_core& core) {
    for (task_entry& entry : snapshot_tasks(core, /*with_switched=*/false)) {
      if (!entry.is_blocked) continue;
      const auto users = std::ranges::find_if(entry.sites, is_users);
      const auto& site = users != entry.sites.end() ? *users : entry.sites.front();
      waits.push_back({.what = std::move(entry.subject),
                       .site = {.function = names.of(site), .place = place_of(site)},
                       .since = entry.since});
    }
  });
  return waits;
}

}  // namespace weft::detail
