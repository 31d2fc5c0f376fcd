#include "thread_pool/injection_queue.hpp"

namespace weft::detail {

bool injection_queue::try_push(job_state& job, sharded_counters::shard& counts) noexcept {
  if (room_.load(std::memory_order_relaxed) == 0) return false;
  const brief_lock_guard lock(lock_);
  const std::int64_t room = room_.load(std::memory_order_relaxed);
  if (room == 0) return false;
  room_.store(room - 1, std::memory_order_relaxed);
  const std::int64_t position = count_.load(std::memory_order_relaxed);
  count_.store(position + 1, std::memory_order_relaxed);
  job_state*& earlier = recent_[static_cast<std::size_t>(position) % job_queue::lookahead];
  if (position >= job_queue::lookahead) earlier->next = &job;
  earlier = &job;
  counts.count_queued(job);
  job.kept_in = job_state::place::queue;
  jobs_.push_back(job);
  return true;
}

void injection_queue::open(std::int64_t room) noexcept {
  const lock_guard lock(lock_);
  room_.store(room, std::memory_order_relaxed);
}

void injection_queue::collect(job_queue& queue) noexcept {
  const brief_lock_guard lock(lock_);
  move_to(queue);
}

void injection_queue::close(job_queue& queue) noexcept {
  const lock_guard lock(lock_);
  room_.store(0, std::memory_order_relaxed);
  move_to(queue);
}

void injection_queue::move_to(job_queue& queue) noexcept {
  queue.append(jobs_, count_.load(std::memory_order_relaxed));
  count_.store(0, std::memory_order_relaxed);
}

}  // namespace weft::detail
