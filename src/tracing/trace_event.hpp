#pragma once

// src/tracing: the timeline. Each thread records its events by itself and at little cost. They are
// linked to each other, by the addresses of tasks and jobs, only when the trace is saved.

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <weft/coro/duration.hpp>

namespace weft::detail {

/// A copy of a `source_location`, whose own text may be unloaded with a plugin.
struct trace_site {
  std::string function;
  std::string place;
  bool is_library = false;
};

struct trace_event {
  /// With what `item`, `site` and `name` hold.
  enum class kind : std::uint8_t {
    job,     ///< A slice that starts a job: the job, its coroutine if any, and its name.
    task,    ///< A slice of a task: its frame, the nearest coroutine of the user's, the job's name.
    fork,    ///< The same for a forked child that has not run before.
    parked,  ///< A slice in which the thread sleeps.
    wait,    ///< On the thread that ends it: the frame that becomes ready, and what it waited for.
    post,    ///< The frame or job that becomes ready for another reason.
    steal,   ///< `number` is the victim.
    shared_queue,  ///< The executor and its name. `number` is the length.
    own_queue,     ///< `number` is the length.
  };

  /// The `end` of a slice that has none yet.
  static constexpr time_point unfinished = time_point::max();

  time_point begin{};
  /// The same as `begin`, except in a slice and a wait.
  time_point end{};
  const void* item = nullptr;
  const trace_site* site = nullptr;
  std::string name{};
  std::int64_t number = 0;
  kind type = kind::post;
  /// Whether the thread was in a slice at the time.
  bool is_in_slice = false;
};

/// A copy of what one thread has recorded.
struct thread_trace {
  pid_t id = 0;
  std::string name{};
  /// In no order.
  std::vector<trace_event> events{};
  /// Events up to this time may have been overwritten.
  time_point lost_until = time_point::min();
  /// No event is later.
  time_point copied_at{};
  /// Keeps the events' sites alive.
  std::shared_ptr<const void> sites{};
};

/// A task that was still waiting as the trace ended.
struct unfinished_wait {
  std::string what;
  trace_site site;
  time_point since;
};

struct trace_snapshot {
  time_point begin{};
  time_point end{};
  std::vector<thread_trace> threads{};
  /// Up to this time, threads that are not among these may have had events.
  time_point lost_until = time_point::min();
  std::vector<unfinished_wait> waits{};
};

}  // namespace weft::detail
