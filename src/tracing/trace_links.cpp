#include "tracing/trace_links.hpp"

#include <algorithm>
#include <cstdint>
#include <tuple>

namespace weft::detail {
namespace {

bool makes_ready(const trace_event& event) noexcept {
  return event.type == trace_event::kind::wait || event.type == trace_event::kind::post;
}

bool is_run(const trace_event& event) noexcept {
  using enum trace_event::kind;
  return event.type == job || event.type == task || event.type == fork;
}

/// By their item, and then by time.
std::vector<located_event> linkable_events(const trace_snapshot& trace) {
  std::vector<located_event> events;
  for (const thread_trace& thread : trace.threads) {
    for (const trace_event& each : thread.events) {
      if (makes_ready(each) || is_run(each)) events.push_back({.thread = &thread, .event = &each});
    }
  }
  std::ranges::sort(events, {}, [](const located_event& each) {
    const bool runs = is_run(*each.event);
    return std::tuple(reinterpret_cast<std::uintptr_t>(each->item), runs ? each->begin : each->end,
                      runs);
  });
  return events;
}

}  // namespace

std::vector<trace_link> link_events(const trace_snapshot& trace) {
  // Only between these times is nothing missing. Across a gap, two strangers could be joined.
  time_point first = trace.lost_until;
  time_point last = trace.end;
  for (const thread_trace& thread : trace.threads) {
    first = std::max(first, thread.lost_until);
    last = std::min(last, thread.copied_at);
  }
  const auto leads_to = [&](const trace_link& link, const trace_event& run) {
    return !link.run && link.ready->item == run.item && run.type != trace_event::kind::fork &&
           link.ready->end > first && run.begin <= last;
  };

  std::vector<trace_link> links;
  for (const located_event& each : linkable_events(trace)) {
    if (makes_ready(*each.event)) {
      links.push_back({.ready = each});
    } else if (!links.empty() && leads_to(links.back(), *each.event)) {
      links.back().run = each;
    } else {
      links.push_back({.run = each});
    }
  }
  return links;
}

}  // namespace weft::detail
