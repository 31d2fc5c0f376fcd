#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include <weft/coro/detail/atomics.hpp>

#include "executor/sharded_counters.hpp"
#include "thread_pool/job_queue.hpp"

namespace weft::detail {

/// The tail of a FIFO `job_queue`, under a lock of its own. While it is open, submitters append
/// here and threads collect in batches, so the two sides rarely touch the same cache line.
class alignas(cache_line) injection_queue {
 public:
  /// Any thread: counts and appends `job`. False if the queue is closed or has no room left.
  bool try_push(job_state& job, sharded_counters::shard& counts) noexcept;
  /// Any thread. Relaxed: only a hint.
  [[nodiscard]] std::int64_t size_hint() const noexcept {
    return count_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] bool has_jobs() const noexcept { return size_hint() > 0; }

  // Under the pool's lock.

  void open(std::int64_t room) noexcept;
  /// Moves the jobs to the end of `queue`.
  void collect(job_queue& queue) noexcept;
  /// `collect`, and takes no more.
  void close(job_queue& queue) noexcept;

 private:
  void move_to(job_queue& queue) noexcept;

  futex_mutex lock_;
  // Relaxed: both are written under the lock, and read without it only as hints.
  std::atomic<std::int64_t> room_{0};
  std::atomic<std::int64_t> count_{0};
  job_list jobs_;
  /// The last of `jobs_`, by their position in it.
  std::array<job_state*, job_queue::lookahead> recent_{};
};

}  // namespace weft::detail
