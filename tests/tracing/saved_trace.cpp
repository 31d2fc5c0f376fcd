#include "tracing/saved_trace.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iterator>
#include <map>
#include <tuple>

namespace tracing {
namespace {

std::int64_t nanoseconds_of(const nlohmann::json& event, const char* key) {
  return std::llround(event.value(key, 0.0) * 1000);
}

/// The slices that enclose one moment after the other on a thread, innermost last.
using slice_stack = std::vector<const shown_event*>;

}  // namespace

saved_trace::saved_trace(const std::filesystem::path& file) {
  const nlohmann::json events = nlohmann::json::parse(std::ifstream(file)).at("traceEvents");
  std::map<int, std::string> track_names;
  for (const nlohmann::json& each : events) {
    if (each.at("ph") != "M" || each.at("name") != "thread_name") continue;
    tracks_.push_back(track_names[each.at("tid")] = each.at("args").at("name"));
  }
  std::multimap<std::tuple<std::int64_t, bool, std::int64_t>, const nlohmann::json*> in_order;
  for (const nlohmann::json& each : events) {
    if (each.at("ph") == "M") continue;
    const bool is_slice = each.at("ph") == "X";
    in_order.emplace(
        std::tuple(nanoseconds_of(each, "ts"), !is_slice, -nanoseconds_of(each, "dur")), &each);
  }

  events_.reserve(in_order.size());  // The stacks point into it.
  std::map<int, slice_stack> stacks;
  std::map<std::int64_t, const shown_event*> arrow_starts;
  std::map<std::int64_t, shown_event*> open_waits;
  for (const auto& [key, each] : in_order) {
    const std::int64_t time = std::get<0>(key);
    shown_event& event =
        events_.emplace_back(shown_event{.phase = each->at("ph"),
                                         .category = each->at("cat"),
                                         .name = each->at("name"),
                                         .track = track_names.at(each->at("tid")),
                                         .begin = time,
                                         .end = time + nanoseconds_of(*each, "dur"),
                                         .id = each->value("id", 0),
                                         .args = each->value("args", nlohmann::json::object())});
    slice_stack& stack = stacks[each->at("tid")];
    const std::int64_t least_end = event.phase == "X" ? time + 1 : time;
    while (!stack.empty() && stack.back()->end < least_end) stack.pop_back();
    if (event.phase == "X") {
      EXPECT_TRUE(stack.empty() || event.end <= stack.back()->end) << "overlaps: " << *each;
      stack.push_back(&event);
    } else if (event.phase == "s") {
      arrow_starts[event.id] = stack.at(stack.size() - 1);
    } else if (event.phase == "f") {
      arrows_.push_back({.from = *arrow_starts.at(event.id), .to = *stack.at(stack.size() - 1)});
      arrow_starts.erase(event.id);
    } else if (event.phase == "b") {
      open_waits[event.id] = &event;
    } else if (event.phase == "e") {
      open_waits.at(event.id)->end = time;
      open_waits.erase(event.id);
    }
  }
  EXPECT_THAT(arrow_starts, IsEmpty());
  EXPECT_THAT(open_waits, IsEmpty());
}

saved_trace saved_trace::now() {
  const scratch_folder folder;
  weft::save_trace(folder / "trace.json");
  return saved_trace(folder / "trace.json");
}

std::vector<shown_event> saved_trace::events(std::string_view phase, std::string_view name) const {
  std::vector<shown_event> found;
  std::ranges::copy_if(events_, std::back_inserter(found), [&](const shown_event& each) {
    return each.phase == phase && (name.empty() || each.name == name);
  });
  return found;
}

std::vector<shown_event> saved_trace::slices(std::string_view name) const {
  std::vector<shown_event> found = events("X", name);
  std::erase_if(found, [](const shown_event& each) {
    return each.category != "job" && each.category != "task";
  });
  return found;
}

std::vector<shown_event> saved_trace::waits(std::string_view what) const {
  return events("b", what.empty() ? "" : "waiting for " + std::string(what));
}

std::vector<std::string> saved_trace::arrow_names() const {
  std::vector<std::string> names;
  names.reserve(arrows_.size());
  for (const shown_arrow& each : arrows_) names.push_back(each.from.name + " -> " + each.to.name);
  return names;
}

std::vector<std::int64_t> saved_trace::counter(std::string_view name) const {
  std::vector<std::int64_t> lengths;
  for (const shown_event& each : events("C", name)) lengths.push_back(each.args.at("length"));
  return lengths;
}

std::vector<std::string> names_of(const std::vector<shown_event>& events) {
  std::vector<std::string> names;
  std::ranges::transform(events, std::back_inserter(names), &shown_event::name);
  return names;
}

}  // namespace tracing
