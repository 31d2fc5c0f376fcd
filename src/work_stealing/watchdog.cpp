#include "work_stealing/watchdog.hpp"

#include <algorithm>
#include <string>

#include "diagnostics/task_snapshot.hpp"
#include "work_stealing/stealing_core.hpp"
#include "work_stealing/worker.hpp"

namespace weft::detail {
namespace {

/// A worker with no checkpoint for this long is stuck. The kernel may take as long to post the
/// completions of a busy thread, so a shorter tick would gain little.
constexpr std::chrono::milliseconds tick{4};

}  // namespace

void watchdog::start() {
  records_.resize(pool_.workers().size());
  thread_ = thread_handle(pool_.name(), "-watch", {}, [this] { run(); });
}

// The word carries nothing else, so the two calls below could be relaxed but for rouse() and
// doze().

void watchdog::stop() noexcept {
  state_.store(stopped, std::memory_order_seq_cst);
  futex_wake_one(&state_);
}

void watchdog::wake() noexcept {
  std::uint32_t expected = dozing;
  if (state_.compare_exchange_strong(expected, ticking, std::memory_order_seq_cst)) {
    futex_wake_one(&state_);
  }
}

void watchdog::run() noexcept {
  while (state_.load(std::memory_order_seq_cst) != stopped) {
    const time_point now = std::chrono::steady_clock::now();
    time_point next = now + tick;
    bool all_idle = true;
    for (std::size_t i = 0; i < records_.size(); ++i) {
      worker& each = *pool_.workers()[i];
      record& seen = records_[i];
      const bool parked = each.readings().parked.load(std::memory_order_seq_cst);
      const std::uint64_t checkpoints = each.readings().checkpoints.load(std::memory_order_relaxed);
      const bool moved = checkpoints != seen.checkpoints;
      all_idle = all_idle && parked && !moved;
      if (moved || parked || seen.unchanged_since == time_point()) {
        seen = {.checkpoints = checkpoints, .unchanged_since = now};
      } else if (now - seen.unchanged_since >= tick) {
        next = std::min(next, help(each, seen, now));
      }
    }
    if (all_idle) {
      doze();
    } else {
      futex_wait(state_, ticking, next);
    }
  }
}

void watchdog::doze() noexcept {
  // A worker clears `parked` and then reads our state; we do the reverse. With seq_cst on both
  // sides, one sees the other.
  std::uint32_t expected = ticking;
  if (!state_.compare_exchange_strong(expected, dozing, std::memory_order_seq_cst)) return;
  for (const auto& each : pool_.workers()) {
    if (!each->readings().parked.load(std::memory_order_seq_cst)) wake();
  }
  while (state_.load(std::memory_order_seq_cst) == dozing) futex_wait(state_, dozing);
}

time_point watchdog::help(worker& stuck, record& seen, time_point now) noexcept {
  stuck.interrupt();
  stuck.events().assist(now);
  if (stall_threshold_.count() > 0 && now - seen.unchanged_since >= stall_threshold_ &&
      !seen.warned) {
    seen.warned = true;
    warn(stuck);
  }
  return stuck.events().timers().earliest();
}

void watchdog::warn(const worker& stuck) noexcept {
  const job_state* const job = stuck.readings().job.load(std::memory_order_relaxed);
  if (job == nullptr) return;  // It is starting or leaving, or the system does not run it.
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
}

}  // namespace weft::detail
