#pragma once

// What starts and saves a trace without a call from the program.

#include "log/reporter.hpp"
#include "platform/thread.hpp"

namespace weft::detail {

/// For a new executor. The first starts tracing if `WEFT_TRACE` names a file, which is then written
/// at exit. Throws `std::system_error` if that file cannot be written.
void trace_if_environment_asks();

/// For a watchdog that has reported a stall, and must not wait: saves the trace on a new thread,
/// which it puts into `saver`, if the program has asked for that. The outcome goes to `log`.
void save_trace_of_stall(reporter& log, thread_handle& saver) noexcept;

}  // namespace weft::detail
