#include "run_loop/deadlock_watch.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "executor/registry.hpp"

namespace weft::detail {
namespace {

/// Keeps the looks a small part of the run, however many tasks there are.
constexpr std::int64_t moves_per_vertex = 4;

}  // namespace

bool deadlock_watch::finds_deadlock() noexcept {
  if (--moves_until_look_ > 0) return false;
  moves_until_look_ = patience;
  try {
    has_found_ = look();
  } catch (const std::bad_alloc&) {
    return false;  // The job still runs, so nothing may be thrown. The next look may have memory.
  }
  return has_found_;
}

bool deadlock_watch::look() {
  wait_graph graph = wait_graph::take();
  moves_until_look_ += moves_per_vertex * static_cast<std::int64_t>(graph.dependencies.size());
  graph.allow_for_cancellation();
  if (suspect_.has_value()) graph.keep_unchanged_since(*suspect_);
  if (!graph.is_stuck(job_)) {
    suspect_.reset();
    return false;
  }
  if (suspect_.has_value()) return executor_.now() >= earliest_verdict_;
  earliest_verdict_ = last_deadline();
  suspect_ = std::move(graph);
  return false;
}

time_point deadlock_watch::last_deadline() const {
  time_point last = executor_.now();
  const auto note = [&](const timer& entry) {
    if (entry.deadline != time_point::max()) last = std::max(last, entry.deadline);
  };
  registry::for_each([&](executor_core& each) {  // One walk at a time: a dump may be under way.
    if (&each == &executor_) each.task_driver().timers().for_each(note);
  });
  return last;
}

}  // namespace weft::detail
