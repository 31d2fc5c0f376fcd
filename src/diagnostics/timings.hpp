#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

#include <weft/detail/job_state.hpp>
#include <weft/stats.hpp>

namespace weft::detail {

/// The optional histograms of one executor. When they are off, each call is one test.
class job_timings {
 public:
  explicit job_timings(bool enabled);

  void note_admitted(job_state& job, const scheduler& clock) {
    if (histograms_ != nullptr) stamp(job, clock);
  }
  void note_due(job_state& job, time_point due) noexcept;
  void note_started(job_state& job, const scheduler& clock) noexcept {
    if (histograms_ != nullptr) lap(job, clock, histograms_->queue_wait);
  }
  void note_ended(job_state& job, const scheduler& clock) noexcept {
    if (histograms_ != nullptr) lap(job, clock, histograms_->run_time);
  }

  void fill(executor_stats& stats) const;

 private:
  /// Relaxed throughout: only statistics.
  struct histogram {
    std::array<std::atomic<std::int64_t>, duration_histogram::bounds.size() + 1> counts{};
    std::atomic<std::int64_t> sum{0};

    [[nodiscard]] duration_histogram snapshot() const noexcept;
  };

  struct histograms {
    histogram queue_wait;
    histogram run_time;
  };

  static void stamp(job_state& job, const scheduler& clock);
  /// Records the time since the job's stamp, and renews that.
  static void lap(job_state& job, const scheduler& clock, histogram& into) noexcept;

  std::unique_ptr<histograms> histograms_;
};

}  // namespace weft::detail
