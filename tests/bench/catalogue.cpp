#include "catalogue.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace bench {
namespace {

enum class pool_size { fixed, swept };

struct catalogue_entry {
  /// The names of the comparisons, as a shell pattern. The first entry that matches counts.
  const char* pattern;
  pool_size size;
  std::string_view headline = {};
};

constexpr auto catalogue = std::to_array<catalogue_entry>({
    {"fork-join: fib*", pool_size::swept, "fib"},
    {"fork-join: skynet*", pool_size::swept, "skynet"},
    {"fork-join: * queens", pool_size::swept, "n-queens"},
    {"short loops: from the main thread", pool_size::swept, "short parallel_for"},
    {"short loops: *", pool_size::swept},
    {"parallel_for, even", pool_size::swept, "long parallel_for"},
    {"parallel_sort, random keys", pool_size::swept, "sort, random keys"},
    {"parallel_sort, nearly sorted keys", pool_size::fixed, "sort, nearly sorted keys"},
    {"parallel_sort*", pool_size::fixed},
    {"parallel_scan*", pool_size::swept, "scan"},
    {"parallel_*", pool_size::swept},
    {"a million execute calls to *", pool_size::swept, "execute"},
    {"a million timers*", pool_size::fixed, "timers, set and cancelled"},
    {"channel: one to one, capacity 128", pool_size::fixed, "channel of 128"},
    {"channel: request and reply", pool_size::fixed, "request and reply"},
    {"lock: eight tasks round a mutex", pool_size::fixed, "contended mutex"},
    {"race: select that waits", pool_size::fixed, "select that waits"},
    {"race: scope.spawn*", pool_size::fixed, "scope.spawn"},
    {"race: when_any, a task loses", pool_size::fixed, "when_any, a task loses"},
    {"echo: one thread, 64 clients", pool_size::fixed, "echo, one thread"},
    {"echo: a pool, 64 clients", pool_size::swept, "echo, a pool"},
    {"echo: short connections", pool_size::swept, "short connections"},
    {"file: *, 64 KiB a read", pool_size::fixed, "file reads"},
    {"tls time: bulk, * 1 MiB", pool_size::fixed, "TLS, bulk"},
    {"tls time: full handshake", pool_size::fixed, "TLS handshake"},
});

bool covers(const catalogue_entry& entry, const std::string& name) {
  return ::fnmatch(entry.pattern, name.c_str(), 0) == 0;
}

catalogue_entry entry_for(const std::string& name) {
  for (const catalogue_entry& entry : catalogue) {
    if (covers(entry, name)) return entry;
  }
  return {"*", pool_size::fixed};
}

}  // namespace

suite all_comparisons() {
  suite all;
  for (const auto add :
       {add_fork_join, add_loops, add_short_loops, add_sort_and_scan, add_submission, add_messaging,
        add_races, add_io, add_copy, add_tls, add_latency, add_memory, add_idle, add_tracing}) {
    add(all);
  }
  return all;
}

bool is_swept(const std::string& name) { return entry_for(name).size == pool_size::swept; }

std::string_view headline_of(const std::string& name) { return entry_for(name).headline; }

void check_catalogue(const suite& all) {
  for (const catalogue_entry& entry : catalogue) {
    if (std::ranges::none_of(all,
                             [&](const comparison& each) { return covers(entry, each.name); })) {
      throw std::logic_error(std::string("catalogue.cpp: no work is named ") + entry.pattern);
    }
  }
}

}  // namespace bench
