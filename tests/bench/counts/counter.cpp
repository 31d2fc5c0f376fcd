// Every atomic here is relaxed. None publishes anything, and the order in which two racing accesses
// are recorded is as good as the order in which they happen.

#include "counter.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>

namespace counts {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

/// A hash table that takes no lock and allocates nothing. Zero is no key.
template <class Value, int Bits>
class fixed_table {
 public:
  Value& operator[](std::uintptr_t key) noexcept {
    constexpr std::size_t most_probes = 1000;
    const std::size_t home = (key * 0x9e3779b97f4a7c15U) >> (64 - Bits);
    for (std::size_t probe = 0; probe < most_probes; ++probe) {
      entry& slot = entries_[(home + probe) % entries_.size()];
      std::uintptr_t found = slot.key.load(relaxed);
      if (found == 0 && slot.key.compare_exchange_strong(found, key, relaxed)) return slot.value;
      if (found == key) return slot.value;
    }
    static_cast<void>(std::fputs("weft_counts: the work touches too much memory\n", stderr));
    std::abort();
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const entry& slot : entries_) {
      if (const std::uintptr_t key = slot.key.load(relaxed); key != 0) visit(key, slot.value);
    }
  }

  void clear() noexcept {
    for (entry& slot : entries_) std::construct_at(&slot);
  }

 private:
  struct entry {
    std::atomic<std::uintptr_t> key;
    Value value;
  };
  std::array<entry, std::size_t{1} << Bits> entries_{};
};

struct connection_on_thread {
  std::uint32_t connection;
  std::uint32_t thread;
};

constexpr std::uint32_t nobody = 0;
constexpr std::uint32_t several_threads = ~nobody;

struct line_state {
  /// The thread whose cache alone has the line, `nobody` or `several_threads`.
  std::atomic<std::uint32_t> holder;
  std::atomic<std::int64_t> shared_writes;
  alignas(std::uint64_t) std::atomic<connection_on_thread> last_connection;
};

struct alignas(line_bytes) thread_tally {
  std::array<std::atomic<std::int64_t>, event_kinds> events;
};

struct thread_state {
  std::uint32_t number = nobody;
  int call_depth = 0;
  std::uint32_t connection = 0;
  /// The depth of the call that set `connection`.
  int connection_depth = 0;
};

using site_table = fixed_table<std::atomic<std::int64_t>, 14>;

fixed_table<line_state, 20> lines;  // Too large for clang to evaluate as `constinit`.
constinit site_table shared_sites;
constinit site_table cross_connection_sites;
constinit std::array<thread_tally, 4096> tallies{};
constinit std::atomic<bool> is_counting{false};
constinit std::atomic<std::uint32_t> threads_seen{0};
constinit thread_local thread_state self;

std::uint32_t thread_number() noexcept {
  if (self.number == nobody) self.number = threads_seen.fetch_add(1, relaxed) + 1;
  return self.number;
}

template <class Visit>
void for_each_line(const volatile void* memory, std::size_t size, Visit visit) noexcept {
  const auto first = reinterpret_cast<std::uintptr_t>(memory);
  const std::uintptr_t end = size == 0 ? 0 : first + size;
  for (std::uintptr_t at = first - (first % line_bytes); at < end; at += line_bytes) {
    visit(lines[at / line_bytes]);
  }
}

bool takes_from_other_thread(line_state& line, std::uint32_t thread) noexcept {
  return line.holder.load(relaxed) != thread && line.holder.exchange(thread, relaxed) != nobody;
}

bool follows_other_connection(line_state& line, connection_on_thread writer) noexcept {
  const connection_on_thread last = line.last_connection.exchange(writer, relaxed);
  return last.thread != nobody && last.thread != writer.thread &&
         last.connection != writer.connection;
}

std::vector<site> listed(const site_table& table) {
  std::vector<site> sites;
  table.for_each([&](std::uintptr_t address, const std::atomic<std::int64_t>& count) {
    sites.push_back({address, count.load(relaxed)});
  });
  return sites;
}

}  // namespace

void reset() {
  lines.clear();
  shared_sites.clear();
  cross_connection_sites.clear();
  for (thread_tally& tally : tallies) std::construct_at(&tally);
}

void start_counting() noexcept { is_counting.store(true, relaxed); }

totals stop_counting() {
  is_counting.store(false, relaxed);
  totals sum{.shared_sites = listed(shared_sites),
             .cross_connection_sites = listed(cross_connection_sites)};
  for (const thread_tally& tally : tallies) {
    for (std::size_t kind = 0; kind < event_kinds; ++kind) {
      sum.events[kind] += tally.events[kind].load(relaxed);
    }
    if (tally.events[shared_write].load(relaxed) > 0) ++sum.threads;
  }
  lines.for_each([&](std::uintptr_t, const line_state& line) {
    sum.busiest_line = std::max(sum.busiest_line, line.shared_writes.load(relaxed));
  });
  return sum;
}

void write_for_connection(std::uint32_t connection) noexcept {
  self.connection = connection;
  self.connection_depth = self.call_depth;
}

void record(event kind) noexcept {
  if (!is_counting.load(relaxed)) return;
  tallies[thread_number() % tallies.size()].events[kind].fetch_add(1, relaxed);
}

void record_read(const volatile void* memory, std::size_t size) noexcept {
  for_each_line(memory, size, [thread = thread_number()](line_state& line) {
    const std::uint32_t holder = line.holder.load(relaxed);
    if (holder == thread || holder == several_threads) return;
    line.holder.store(holder == nobody ? thread : several_threads, relaxed);
  });
}

void record_write(const volatile void* memory, std::size_t size, const void* instruction) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(instruction);
  for_each_line(memory, size, [address, thread = thread_number()](line_state& line) {
    if (takes_from_other_thread(line, thread) && is_counting.load(relaxed)) {
      record(shared_write);
      line.shared_writes.fetch_add(1, relaxed);
      shared_sites[address].fetch_add(1, relaxed);
    }
    if (self.connection != 0 && follows_other_connection(line, {self.connection, thread}) &&
        is_counting.load(relaxed)) {
      record(cross_connection_write);
      cross_connection_sites[address].fetch_add(1, relaxed);
    }
  });
}

void record_call() noexcept { ++self.call_depth; }

void record_return() noexcept {
  if (self.call_depth-- == self.connection_depth) self.connection = 0;
}

}  // namespace counts
