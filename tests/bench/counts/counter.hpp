#pragma once

// Counts what would cost time on many cores.
//
// Memory is modelled as if each thread had a core of its own, with a cache that never evicts. A
// write is *shared* if another thread has read or written its line since this one last wrote it:
// on real hardware, it would have to take the line away from another core.

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace counts {

inline constexpr std::size_t line_bytes = 64;

enum event : std::size_t {
  membarrier,
  /// A system call that wakes a futex or writes an eventfd, whether or not a thread waits there.
  wake_up,
  steal_attempt,
  shared_write,
  /// A write for one connection to a line that was last written for another, on another thread.
  cross_connection_write,
  event_kinds
};

/// An instruction that writes, and how often it caused an event.
struct site {
  std::uintptr_t address;
  std::int64_t count;
};

struct totals {
  std::array<std::int64_t, event_kinds> events{};
  /// The shared writes of the line that had the most. No number of cores runs those in parallel.
  std::int64_t busiest_line = 0;
  /// The threads that made a shared write.
  int threads = 0;
  std::vector<site> shared_sites;
  std::vector<site> cross_connection_sites;
};

/// Forgets all lines and counts. No other thread may be running.
void reset();
/// Lines are followed all the time, but events count only between these two.
void start_counting() noexcept;
totals stop_counting();

/// Until the calling function returns or suspends, its thread writes for this connection (from 1).
void write_for_connection(std::uint32_t connection) noexcept;

/// What `sched_getaffinity` reports from now on.
void pretend_cpus(int cpus) noexcept;

// For the hooks.

void record(event kind) noexcept;
void record_read(const volatile void* memory, std::size_t size) noexcept;
void record_write(const volatile void* memory, std::size_t size, const void* instruction) noexcept;
void record_call() noexcept;
void record_return() noexcept;

}  // namespace counts
