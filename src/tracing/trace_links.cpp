#include "tracing/trace_links.hpp"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <tuple>

namespace weft::detail {
namespace {

/// Where an event comes in a link, or zero.
int step_of(trace_event::kind type) noexcept {
  using enum trace_event::kind;
  if (type == wait) return 1;
  if (type == post) return 2;
  return type == job || type == task || type == fork ? 3 : 0;
}

/// By their item, and then by time.
std::vector<located_event> steps_of(const trace_snapshot& trace) {
  // An address may be used again, so a gap in one thread's events could join two strangers.
  time_point complete_since = time_point::min();
  for (const thread_trace& thread : trace.threads) {
    complete_since = std::max(complete_since, thread.lost_until);
  }
  std::vector<located_event> steps;
  for (const thread_trace& thread : trace.threads) {
    for (const trace_event& event : thread.events) {
      const int step = step_of(event.type);
      if (step == 3 || (step > 0 && event.begin > complete_since)) {
        steps.push_back({.thread = &thread, .event = &event});
      }
    }
  }
  std::ranges::sort(steps, {}, [](const located_event& each) {
    return std::tuple(reinterpret_cast<std::uintptr_t>(each->item), each->begin,
                      step_of(each->type));
  });
  return steps;
}

}  // namespace

std::vector<trace_link> link_events(const trace_snapshot& trace) {
  std::vector<trace_link> links;
  const trace_event* previous = nullptr;
  for (const located_event& each : steps_of(trace)) {
    const int step = step_of(each->type);
    const bool follows = previous != nullptr && previous->item == each->item &&
                         step_of(previous->type) < step && each->type != trace_event::kind::fork;
    trace_link& link = follows ? links.back() : links.emplace_back();
    (step == 1 ? link.wait : step == 2 ? link.post : link.run) = each;
    previous = each.event;
  }
  return links;
}

}  // namespace weft::detail
