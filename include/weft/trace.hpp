#pragma once

// A timeline of every executor in the process, for Perfetto or chrome://tracing. `WEFT_TRACE=FILE`
// in the environment gives one without any of these calls. See docs/tracing.md.

#include <cstdint>
#include <string>

namespace weft {

struct trace_options {
  /// How many of its latest events each thread keeps: from 1 to 10,000,000. Each takes 80 bytes,
  /// and a name of over 15 bytes its own size.
  std::int64_t events_per_thread = 100'000;
  /// Where to save the trace when a `work_stealing_pool` reports a stall, at most once in ten
  /// seconds. Empty for nowhere.
  std::string stall_file{};
};

// Any thread may call these, but no signal handler.

/// Begins a new trace, and forgets the one before. Throws `std::invalid_argument` for a bad option,
/// and `std::system_error` if `stall_file` cannot be written; then nothing has changed.
void start_tracing(const trace_options& options = {});

/// Ends the recording. The trace can still be saved.
void stop_tracing() noexcept;

/// Writes the trace so far to `file`, as Trace Event JSON, while the recording goes on. It blocks,
/// so a task calls it through `run_blocking`. Throws `std::system_error` if the file cannot be
/// written, and `std::logic_error` if tracing was never started. The events are kept either way.
void save_trace(const std::string& file);

}  // namespace weft
