#include "diagnostics/timings.hpp"

#include <algorithm>
#include <utility>

#include "core/job_metadata.hpp"

namespace weft::detail {

job_timings::job_timings(bool enabled)
    : histograms_(enabled ? std::make_unique<histograms>() : nullptr) {}

void job_timings::stamp(job_state& job, const scheduler& clock) {
  job.metadata().stamp = clock.now();
}

void job_timings::note_due(job_state& job, time_point due) noexcept {
  if (histograms_ == nullptr) return;
  time_point& stamp = job.metadata_if_any()->stamp;
  stamp = std::max(stamp, due);
}

void job_timings::lap(job_state& job, const scheduler& clock, histogram& into) noexcept {
  job_metadata* const metadata = job.metadata_if_any();
  if (metadata == nullptr || metadata->stamp == time_point())
    return;  // It was never admitted (rule 2).
  const time_point now = clock.now();
  const std::chrono::nanoseconds took = now - std::exchange(metadata->stamp, now);
  const auto& bounds = duration_histogram::bounds;
  const auto bucket = std::ranges::lower_bound(bounds, took) - bounds.begin();
  into.counts[static_cast<std::size_t>(bucket)].fetch_add(1, std::memory_order_relaxed);
  into.sum.fetch_add(took.count(), std::memory_order_relaxed);
}

duration_histogram job_timings::histogram::snapshot() const noexcept {
  duration_histogram copy;
  std::ranges::transform(counts, copy.counts.begin(),
                         [](const auto& count) { return count.load(std::memory_order_relaxed); });
  copy.sum = std::chrono::nanoseconds(sum.load(std::memory_order_relaxed));
  return copy;
}

void job_timings::fill(executor_stats& stats) const {
  if (histograms_ == nullptr) return;
  stats.queue_wait = histograms_->queue_wait.snapshot();
  stats.run_time = histograms_->run_time.snapshot();
}

}  // namespace weft::detail
