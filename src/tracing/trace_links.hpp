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

/// What made a task or a job ready, which is a wait or a post, and the slice in which it then ran.
/// Either may be absent.
struct trace_link {
  located_event ready{};
  located_event run{};
};

/// Every wait, post and slice of a job or a task is in one link.
std::vector<trace_link> link_events(const trace_snapshot& trace);

}  // namespace weft::detail
