#include "run_loop/deadlock_watch.hpp"

#include <algorithm>
#include <functional>
#include <new>
#include <utility>

#include <weft/detail/timed_job.hpp>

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
  const pending_timers timers = find_timers();
  if (!suspect_.has_value()) {
    suspect_ = std::move(graph);
    earliest_verdict_ = timers.last_deadline;
    looks_at_suspect_ = 0;
    return false;
  }
  // Out of step with a periodic job that sleeps in each run, which could be asleep at every look.
  moves_until_look_ += ++looks_at_suspect_;
  return timers.are_all_periodic &&
         (executor_.now() >= earliest_verdict_ || looks_at_suspect_ >= most_looks);
}

deadlock_watch::pending_timers deadlock_watch::find_timers() const {
  pending_timers found{.last_deadline = executor_.now()};
  registry::for_each([&](executor_core& each) {
    const auto note = [&](const timer& entry) {
      if (entry.deadline == time_point::max()) return;
      if (!entry.starts_job() || !static_cast<const timed_job&>(entry).repeats()) {
        found.are_all_periodic = false;
      } else if (&each == &executor_) {
        found.last_deadline = std::max(found.last_deadline, entry.deadline);
      }
    };
    each.for_each_driver([&](driver& one) { one.timers().for_each(std::ref(note)); });
  });
  return found;
}

}  // namespace weft::detail
