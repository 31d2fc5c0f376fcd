#include "executor/sharded_counters.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {

sharded_counters::sharded_counters(scheduler_base& owner, unsigned worker_shards)
    : owner_(owner),
      worker_shards_(worker_shards),
      shards_(1 + worker_shards + owner.outside_threads().count()) {
  shards_.front().is_shared_ = true;
}

// Out of line, or a worker would save registers for it on its short way through own_shard().
[[gnu::noinline]] sharded_counters::shard& sharded_counters::outside_shard() noexcept {
  const unsigned slot = owner_.outside_threads().own();
  return shards_[slot != thread_slots::shared ? worker_shards_ + slot : 0];
}

void sharded_counters::shard::count_queued(job_state& job) noexcept {
  job.counted_as = stage::queued;
  bump(enqueued);
}

void sharded_counters::shard::count_begun(job_state& job) noexcept {
  const stage before = std::exchange(job.counted_as, stage::begun);
  if (before == stage::uncounted) bump(enqueued);
  if (before != stage::begun) bump(started);
}

void sharded_counters::shard::count_completed(job_state& job) noexcept {
  job.counted_as = stage::uncounted;
  bump(completed);
}

void sharded_counters::shard::uncount(job_state& job) noexcept {
  const stage before = std::exchange(job.counted_as, stage::uncounted);
  if (before == stage::queued) bump(withdrawn);
  if (before == stage::begun) bump(abandoned);
}

std::int64_t sharded_counters::sum(counter field) const noexcept {
  std::int64_t total = 0;
  for (const shard& each : shards_) total += (each.*field).load(std::memory_order_seq_cst);
  return total;
}

bool sharded_counters::all_work_finished() const noexcept {
  const std::int64_t finished = sum(&shard::work_finished);
  return finished == sum(&shard::work_started);
}

std::int64_t sharded_counters::begun_count() const noexcept {
  const std::int64_t ended = sum(&shard::completed) + sum(&shard::abandoned);
  return sum(&shard::started) - ended;
}

void sharded_counters::fill(executor_stats& stats, std::vector<const job_state*> running) const {
  stats.completed_task_count = sum(&shard::completed);
  stats.failed_count = sum(&shard::failed);
  stats.rejected_count = sum(&shard::rejected);
  const std::int64_t abandoned = sum(&shard::abandoned);
  const std::int64_t started = sum(&shard::started);
  const std::int64_t withdrawn = sum(&shard::withdrawn);
  stats.queued_count = sum(&shard::enqueued) - started - withdrawn;

  // Several threads may run forks of one job.
  std::erase(running, nullptr);
  std::ranges::sort(running);
  const std::int64_t distinct = std::ranges::unique(running).begin() - running.begin();
  const std::int64_t begun = started - abandoned - stats.completed_task_count;
  stats.active_count = std::min(distinct, begun);
  stats.suspended_count = begun - stats.active_count;
  stats.task_count = stats.queued_count + begun + stats.completed_task_count;
}

}  // namespace weft::detail
