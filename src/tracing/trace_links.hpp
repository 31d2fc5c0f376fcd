#pragma once

#include <vector>

#include "tracing/trace_event.hpp"

namespace weft::detail {

struct located_event {
  const thread_trace* thread = nullptr;
  const trace_event* event = nullptr;

  explicit operator bool() const noexcept { return event != nullptr; }
  const trace_event* operator->() const noexcept { return event; }
};

/// The way of a task or a job to a thread: it waits, is posted, and runs. Any of them may be
/// absent, since a new job has not waited, and a trace begins and ends somewhere.
struct trace_link {
  located_event wait{};
  located_event post{};
  located_event run{};
};

/// Every wait, post and slice of a job or a task is in one link, except for waits and posts whose
/// sequel may have been overwritten.
std::vector<trace_link> link_events(const trace_snapshot& trace);

}  // namespace weft::detail
