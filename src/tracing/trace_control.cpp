#include "tracing/trace_control.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/coro/detail/no_destructor.hpp>
#include <weft/trace.hpp>

#include "tracing/process_recorder.hpp"
#include "tracing/trace_json.hpp"

namespace weft {
namespace detail {
namespace {

constexpr std::int64_t most_events_per_thread = 10'000'000;
/// So that a service that keeps stalling does not also keep writing.
constexpr std::chrono::seconds time_between_stall_traces{10};

struct trace_files {
  futex_mutex lock;
  std::string at_exit;
  std::string on_stall;
  /// The end of time while one is being saved.
  time_point next_stall_trace = time_point::min();
};

trace_files& files() noexcept {
  static no_destructor<trace_files> only;
  return only.value;
}

/// A child neither records into its parent's trace nor overwrites its files.
void leave_trace_to_parent() noexcept {
  process_recorder::abandon();
  std::construct_at(&files());
}

/// Needs the lock of `files`.
void start_recording(std::int64_t events_per_thread, std::string stall_file) {
  static const int refusal = ::pthread_atfork(nullptr, nullptr, &leave_trace_to_parent);
  if (refusal != 0) throw std::bad_alloc();
  process_recorder::instance().start(static_cast<std::size_t>(events_per_thread));
  files().on_stall = std::move(stall_file);
  if (files().next_stall_trace != time_point::max()) files().next_stall_trace = time_point::min();
}

/// False if it failed, which it logs.
bool try_save_trace(const std::string& file, reporter& log) noexcept {
  try {
    save_trace(file);
    return true;
  } catch (...) {
    log.warn(topic::trace, "the trace was not saved: ", detail::describe(std::current_exception()));
    return false;
  }
}

void save_trace_at_exit() noexcept {
  const std::string& file = files().at_exit;  // It was set before this was registered.
  if (!file.empty()) try_save_trace(file, reporter::without_executor());
}

/// trace.json gives trace.stall.json.
std::string stall_file_beside(std::string_view file) {
  constexpr std::string_view extension = ".json";
  if (file.ends_with(extension)) file.remove_suffix(extension.size());
  return std::string(file) + ".stall.json";
}

/// Empty if none is due. Otherwise `end_stall_trace` must follow.
std::string begin_stall_trace() {
  const lock_guard guard(files().lock);
  if (active_tracer() == nullptr || std::chrono::steady_clock::now() < files().next_stall_trace) {
    return {};
  }
  std::string file = files().on_stall;
  if (!file.empty()) files().next_stall_trace = time_point::max();
  return file;
}

void end_stall_trace() noexcept {
  const lock_guard guard(files().lock);
  files().next_stall_trace = std::chrono::steady_clock::now() + time_between_stall_traces;
}

}  // namespace

void trace_if_environment_asks() {
  // Relaxed: a thread that sees it set takes nothing from the one that set it.
  static constinit std::atomic<bool> is_settled{false};
  if (is_settled.load(std::memory_order_relaxed)) return;
  // Not in a set-user-ID program, which would write any file for its caller.
  if (const char* const named = ::secure_getenv("WEFT_TRACE"); named != nullptr && *named != '\0') {
    const lock_guard guard(files().lock);
    if (!files().at_exit.empty()) return;
    std::string file = trace_file::checked_path(named, "WEFT_TRACE");
    // A static executor that is being made is destroyed before this runs.
    if (std::atexit(&save_trace_at_exit) != 0) throw std::bad_alloc();
    if (active_tracer() == nullptr) {
      start_recording(trace_options().events_per_thread, stall_file_beside(file));
    }
    files().at_exit = std::move(file);
  }
  is_settled.store(true, std::memory_order_relaxed);
}

void save_trace_of_stall(reporter& log, thread_handle& saver) noexcept {
  std::string file;
  try {
    file = begin_stall_trace();
    if (file.empty()) return;
    saver = thread_handle(log.name(), "-trace", {}, [&log, file] {
      const bool is_saved = try_save_trace(file, log);
      end_stall_trace();
      if (is_saved) log.warn(topic::trace, "saved the trace of the stall to '", file, "'");
    });
  } catch (...) {
    if (!file.empty()) end_stall_trace();
    log.warn(topic::trace, "the trace was not saved: ", detail::describe(std::current_exception()));
  }
}

}  // namespace detail

void start_tracing(const trace_options& options) {
  if (detail::above_zero(options.events_per_thread, "events_per_thread") >
      detail::most_events_per_thread) {
    throw std::invalid_argument("weft: events_per_thread must be at most " +
                                std::to_string(detail::most_events_per_thread));
  }
  std::string stall_file = options.stall_file;
  if (!stall_file.empty()) stall_file = detail::trace_file::checked_path(stall_file, "stall_file");
  const detail::lock_guard guard(detail::files().lock);
  detail::start_recording(options.events_per_thread, std::move(stall_file));
}

void stop_tracing() noexcept { detail::process_recorder::instance().stop(); }

void save_trace(const std::string& file) {
  detail::process_recorder& recorder = detail::process_recorder::instance();
  std::optional<detail::trace_snapshot> trace = recorder.snapshot();
  if (!trace.has_value()) {
    throw std::logic_error(
        "weft: there is no trace to save. Call start_tracing first, or set WEFT_TRACE.");
  }
  detail::trace_file output(file);
  detail::write_trace_json(*std::move(trace), output);
  output.close();
  if (recorder.lacked_memory()) {
    detail::reporter::without_executor().warn(
        detail::topic::trace,
        "the trace lacks events, for want of memory. Lower events_per_thread.");
  }
}

}  // namespace weft
