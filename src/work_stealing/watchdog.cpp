#include "work_stealing/watchdog.hpp"

#include <algorithm>
#include <string>

#include <weft/detail/signal_mask.hpp>

#include "introspection/task_snapshot.hpp"
#include "tracing/trace_control.hpp"
#include "work_stealing/stealing_core.hpp"
#include "work_stealing/worker.hpp"

namespace weft::detail {
namespace {

/// A worker with no checkpoint for this long is stuck. The kernel may take as long to post the
/// completions of a busy thread, so a shorter tick would gain little.
constexpr std::chrono::milliseconds tick{4};

}  // namespace

void watchdog::start() {
  records_.reserve(pool_.workers().size() + stealing_core::most_guests);
  thread_ = thread_handle(pool_.name(), "-watch", {}, [this] { run(); });
}

void watchdog::run() noexcept {
  block_signals_on_this_thread();
  while (!state_.is_stopped()) {
    const time_point now = std::chrono::steady_clock::now();
    for (const auto& added : pool_.workers_and_guests().subspan(records_.size())) {
      records_.push_back({.watched = added.get()});
    }
    for (record& seen : records_) sample(seen, now);
    if (may_park()) {
      state_.begin_park();
      if (may_park()) state_.park_until(next_deadline());
      state_.end_park();
    } else {
      state_.sleep_until(std::min(now + tick, next_deadline()));
    }
  }
}

void watchdog::sample(record& seen, time_point now) noexcept {
  const worker::worker_metrics& metrics = seen.watched->metrics();
  const bool parked = metrics.parked.load(std::memory_order_seq_cst);
  const std::uint64_t checkpoints = metrics.checkpoints.load(std::memory_order_seq_cst);
  const job_state* const job = metrics.job.load(std::memory_order_relaxed);
  const bool moved = checkpoints != seen.checkpoints;
  // A job is not charged for the time that its worker lost before it.
  if (moved || job != seen.job) seen.warn_at = warning_time(now);
  seen.checkpoints = checkpoints;
  seen.job = job;
  if (moved || parked || seen.found == condition::parked) {
    seen.found = parked && !moved ? condition::parked : condition::moving;
    seen.since = now;
  } else if (now - seen.since >= tick) {
    seen.found = condition::stuck;
    serve_stuck_worker(seen, now);
  }
}

void watchdog::serve_stuck_worker(record& seen, time_point now) noexcept {
  seen.watched->interrupt();
  pool_.end_reservations();
  seen.watched->own_driver().poll_for_owner(now);
  if (now < seen.warn_at) return;
  if (seen.job != nullptr) warn(seen.job);
  seen.warn_at = time_point::max();
}

time_point watchdog::warning_time(time_point now) const noexcept {
  return stall_threshold_.count() > 0 ? after(now, stall_threshold_) : time_point::max();
}

bool watchdog::may_park() const noexcept {
  if (pool_.workers_and_guests().size() != records_.size()) return false;
  return std::ranges::all_of(records_, [](const record& seen) {
    const worker::worker_metrics& metrics = seen.watched->metrics();
    if (seen.found == condition::parked) return metrics.parked.load(std::memory_order_seq_cst);
    // One between jobs is only off the CPU, and may begin the next with no checkpoint.
    const bool in_same_job =
        seen.job != nullptr && metrics.job.load(std::memory_order_relaxed) == seen.job;
    // New I/O needs no unpark: its task suspends, and serve_stuck_worker() has made a checkpoint
    // follow that.
    return seen.found == condition::stuck && in_same_job &&
           !seen.watched->own_driver().has_io_to_take_over() &&
           metrics.checkpoints.load(std::memory_order_seq_cst) == seen.checkpoints;
  });
}

time_point watchdog::next_deadline() const noexcept {
  time_point next = time_point::max();
  for (const record& seen : records_) {
    if (seen.found != condition::stuck) continue;
    next = std::min({next, seen.warn_at, seen.watched->own_driver().timers().earliest()});
  }
  return next;
}

void watchdog::warn(const job_state* job) noexcept {
  stalls_.fetch_add(1, std::memory_order_relaxed);
  try {
    const std::string name = running_job_name(pool_, job);
    const auto limit = std::chrono::duration_cast<std::chrono::milliseconds>(stall_threshold_);
    pool_.log().warn(
        topic::stall, name.empty() ? "a job without a name" : "job '" + name + "'",
        " has stalled a worker for over ", std::to_string(limit.count()),
        " ms. Move blocking calls to a thread_pool, or co_await yield() in long loops.");
  } catch (const std::bad_alloc&) {
    pool_.log().warn(topic::stall, "a job has stalled a worker");
  }
  save_trace_of_stall(pool_.log(), trace_saver_);
}

}  // namespace weft::detail
