#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include <weft/coro/detail/atomics.hpp>
#include <weft/detail/job_state.hpp>
#include <weft/stats.hpp>

#include "runtime/worker_context.hpp"

namespace weft::detail {

/// An executor's counts of its jobs, in shards, so that threads share no cache line through them.
/// Shard 0 is for all that have none of their own. The workers' follow, and then one for each slot
/// of the outside threads. Every counter only grows, so a reader that takes the later stages first
/// never finds a negative difference.
class sharded_counters {
 public:
  struct alignas(cache_line) shard {
    /// Outstanding work, which `executor_lifecycle` counts and gives the orderings of.
    std::atomic<std::int64_t> work_started{0}, work_finished{0};
    /// Release, paired with the loads in `sum`, for the order described above.
    std::atomic<std::int64_t> enqueued{0}, withdrawn{0}, started{0}, abandoned{0}, completed{0},
        failed{0}, rejected{0};
    /// Above the jobs that this shard's threads have started.
    stop_node root{link_kind::cancel_scope, task_context(nullptr)};

    void count_queued(job_state& job) noexcept;
    /// Does nothing for a job that has begun already.
    void count_begun(job_state& job) noexcept;
    void count_completed(job_state& job) noexcept;
    void count_failure() noexcept { bump(failed); }
    void count_rejection() noexcept { bump(rejected); }
    /// Takes back the counts of a job that leaves without completing.
    void uncount(job_state& job) noexcept;

    /// Adds one, with release ordering.
    void bump(std::atomic<std::int64_t>& counter) const noexcept {
      if (is_shared_) {
        counter.fetch_add(1, std::memory_order_release);
      } else {
        add_alone(counter, 1, std::memory_order_release);
      }
    }

   private:
    friend sharded_counters;
    using stage = job_state::stage;

    bool is_shared_ = false;
  };

  sharded_counters(scheduler_base& owner, unsigned worker_shards);

  [[nodiscard]] unsigned worker_shards() const noexcept { return worker_shards_; }
  [[nodiscard]] std::span<shard> shards() noexcept { return shards_; }
  [[nodiscard]] shard& own_shard() noexcept {
    const worker_context* const own = context_in(&owner_);
    return own != nullptr ? shards_[own->shard] : outside_shard();
  }

  [[nodiscard]] bool all_work_finished() const noexcept;
  /// Jobs that have begun and not ended.
  [[nodiscard]] std::int64_t begun_count() const noexcept;
  /// Sets the job counts. `running` holds the job of each busy thread, in any order.
  void fill(executor_stats& stats, std::vector<const job_state*> running) const;

 private:
  using counter = std::atomic<std::int64_t> shard::*;
  [[nodiscard]] std::int64_t sum(counter field) const noexcept;
  [[nodiscard]] shard& outside_shard() noexcept;

  scheduler_base& owner_;
  unsigned worker_shards_;
  std::vector<shard> shards_;
};

}  // namespace weft::detail
