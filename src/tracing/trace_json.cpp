#include "tracing/trace_json.hpp"

#include <spdlog/fmt/fmt.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "tracing/json_object.hpp"
#include "tracing/trace_links.hpp"

namespace weft::detail {
namespace {

/// Above every real thread id, which has at most 22 bits.
constexpr pid_t waiting_tasks_track = 9'999'999;
constexpr std::size_t bytes_per_write = std::size_t{64} * 1024;

/// Cuts off what lies outside the time that was traced.
void clip(trace_snapshot& trace) {
  for (unfinished_wait& each : trace.waits)
    each.since = std::clamp(each.since, trace.begin, trace.end);
  for (thread_trace& thread : trace.threads) {
    thread.copied_at = std::min(thread.copied_at, trace.end);
    std::erase_if(thread.events, [&](const trace_event& event) {
      const time_point recorded = event.type == trace_event::kind::wait ? event.end : event.begin;
      return recorded > trace.end || event.end < trace.begin;
    });
    for (trace_event& event : thread.events) {
      event.begin = std::max(event.begin, trace.begin);
      if (event.end > trace.end) event.end = trace_event::unfinished;
    }
  }
}

/// A job's start goes by the job's name, and the rest by the coroutine, which says more of where it
/// is. Either stands in for the other.
std::string_view slice_name(const trace_event& slice) {
  const bool has_users_site = slice.site != nullptr && !slice.site->is_library;
  if (!slice.name.empty() && (slice.type == trace_event::kind::job || !has_users_site)) {
    return slice.name;
  }
  return slice.site != nullptr ? std::string_view(slice.site->function) : "job";
}

std::chrono::nanoseconds length_of(const trace_event& slice, const thread_trace& thread) {
  return std::min(slice.end, thread.copied_at) - slice.begin;
}

bool has_waited(const trace_link& link) {
  return link.ready && link.ready->type == trace_event::kind::wait;
}

json_object args_of(const trace_site* wait_site) {
  json_object args;
  if (wait_site != nullptr)
    args.text("coroutine", wait_site->function).text("at", wait_site->place);
  return args;
}

class json_writer {
 public:
  json_writer(const trace_snapshot& trace, trace_file& file) noexcept
      : trace_(trace), file_(file) {}

  void write() {
    buffer_ = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n";
    buffer_ += metadata("process_name", process_, program_invocation_short_name).str();
    add(metadata("thread_name", waiting_tasks_track, "waiting tasks"));
    for (const thread_trace& thread : trace_.threads) add_track(thread);
    add_counters();
    for (const trace_link& link : link_events(trace_)) {
      if (link.run) add_slice(link);
      if (link.ready && link.run) add_arrow(link);
      if (has_waited(link)) add_wait(link);
    }
    for (const unfinished_wait& each : trace_.waits) {
      add_wait(each.what, each.since, trace_.end, args_of(&each.site).flag("unfinished"));
    }
    file_.write(buffer_ + "\n]}\n");
  }

 private:
  void add(const json_object& event) {
    buffer_.append(",\n").append(event.str());
    if (buffer_.size() < bytes_per_write) return;
    file_.write(buffer_);
    buffer_.clear();
  }

  [[nodiscard]] json_object event(std::string_view phase, std::string_view category,
                                  std::string_view name, pid_t track, time_point when) const {
    json_object members;
    members.text("ph", phase).text("cat", category).text("name", name);
    members.number("pid", process_)
        .number("tid", track)
        .microseconds("ts", when.time_since_epoch());
    return members;
  }

  [[nodiscard]] json_object metadata(std::string_view kind, pid_t track,
                                     std::string_view name) const {
    return event("M", "__metadata", kind, track, {})
        .object("args", json_object().text("name", name));
  }

  /// With the events that have nothing to do with another's.
  void add_track(const thread_trace& thread) {
    if (thread.events.empty()) return;
    add(metadata("thread_name", thread.id, thread.name));
    for (const trace_event& each : thread.events) {
      if (each.type == trace_event::kind::parked) {
        add(event("X", "idle", "parked", thread.id, each.begin)
                .microseconds("dur", length_of(each, thread)));
      } else if (each.type == trace_event::kind::steal) {
        add(event("i", "steal", "steal", thread.id, each.begin)
                .text("s", "t")
                .object("args", json_object().number("from_worker", each.number + 1)));
      }
    }
  }

  void add_counters() {
    // By name and owner. Every thread that uses a shared queue has samples of it.
    std::map<std::pair<std::string, const void*>, std::vector<located_event>> counters;
    for (const thread_trace& thread : trace_.threads) {
      for (const trace_event& each : thread.events) {
        const located_event sample{.thread = &thread, .event = &each};
        if (each.type == trace_event::kind::shared_queue) {
          counters[{each.name + " queue", each.item}].push_back(sample);
        } else if (each.type == trace_event::kind::own_queue) {
          counters[{thread.name + " run queue", &thread}].push_back(sample);
        }
      }
    }
    std::map<std::string, int> namesakes;
    for (auto& [key, samples] : counters) {
      const int number = ++namesakes[key.first];
      add_counter(number == 1 ? key.first : fmt::format("{} #{}", key.first, number), samples);
    }
  }

  void add_counter(std::string_view name, std::vector<located_event>& samples) {
    std::ranges::sort(samples, {}, [](const located_event& each) { return each->begin; });
    std::int64_t length = -1;
    for (const located_event& each : samples) {
      if (std::exchange(length, each->number) == each->number) continue;
      add(event("C", "queue", name, each.thread->id, each->begin)
              .object("args", json_object().number("length", length)));
    }
  }

  void add_slice(const trace_link& link) {
    const trace_event& slice = *link.run.event;
    json_object args;
    if (!slice.name.empty()) args.text("job", slice.name);
    if (slice.site != nullptr) args.text("coroutine", slice.site->function);
    if (has_waited(link)) args.text("waited_for", link.ready->name);
    if (has_waited(link) && slice.site != nullptr) args.text("at", slice.site->place);
    if (link.ready) args.microseconds("queued_us", slice.begin - link.ready->end);
    if (slice.end == trace_event::unfinished) args.flag("unfinished");
    const std::string_view category = slice.type == trace_event::kind::job ? "job" : "task";
    add(event("X", category, slice_name(slice), link.run.thread->id, slice.begin)
            .microseconds("dur", length_of(slice, *link.run.thread))
            .object("args", args));
  }

  void add_arrow(const trace_link& link) {
    const std::string_view name = has_waited(link) ? "wake" : "post";
    const pid_t from = link.ready.thread->id;
    if (!link.ready->is_in_slice) {  // An arrow can only start at a slice.
      add(event("X", "post", name, from, link.ready->end)
              .microseconds("dur", std::chrono::nanoseconds(1)));
    }
    add(event("s", "arrow", name, from, link.ready->end).number("id", ++last_id_));
    add(event("f", "arrow", name, link.run.thread->id, link.run->begin)
            .number("id", last_id_)
            .text("bp", "e"));
  }

  void add_wait(const trace_link& link) {
    add_wait(link.ready->name, link.ready->begin, link.ready->end,
             args_of(link.run ? link.run->site : nullptr));
  }

  void add_wait(std::string_view what, time_point begin, time_point end, const json_object& args) {
    const std::string name = "waiting for " + std::string(what);
    add(event("b", "wait", name, waiting_tasks_track, begin)
            .number("id", ++last_id_)
            .object("args", args));
    add(event("e", "wait", name, waiting_tasks_track, end).number("id", last_id_));
  }

  const trace_snapshot& trace_;
  trace_file& file_;
  pid_t process_ = ::getpid();
  std::int64_t last_id_ = 0;
  std::string buffer_;
};

}  // namespace

void write_trace_json(trace_snapshot trace, trace_file& file) {
  clip(trace);
  json_writer(trace, file).write();
}

}  // namespace weft::detail
