// When a thread_pool's intake is open, and who watches it meanwhile (T5).

#include <algorithm>

#include "thread_pool/pool_core.hpp"

namespace weft::detail {
namespace {

/// Each round lets a batch gather for some two microseconds.
constexpr int watch_rounds = 12;
constexpr int pauses_per_watch = 96;

}  // namespace

void pool_core::open_intake() noexcept {
  // Only where a job with room in the queue would neither start a thread nor change the order.
  const bool only_queues = limits_.queue.order == queue_order::fifo &&
                           size_ >= std::max(limits_.core_threads, 1) &&
                           (size_ == limits_.max_threads ||
                            (size_ < limits_.max_threads && limits_.growth == growth::queue_first));
  if (!only_queues || queue_.is_full() || !blocked_.empty()) return;
  if (!idle_.empty() && lookout_ == nullptr) return;
  intake_.open(queue_.room());
  intake_open_ = true;
}

void pool_core::close_intake() noexcept {
  if (!intake_open_) return;
  intake_open_ = false;
  intake_.close(queue_);
  while (!idle_.empty()) {
    work* const item = next_job();
    if (item == nullptr) return;
    give_to_idle(*item);
  }
}

void pool_core::give_to_lookout(work& item) noexcept {
  pool_thread& thread = *idle_.front();
  if (lookout_ == nullptr && idle_.next(thread) != nullptr) appoint(thread);
  give_to_idle(item);
}

void pool_core::appoint(pool_thread& thread) noexcept {
  lookout_ = &thread;
  thread.is_lookout.store(true, std::memory_order_relaxed);
}

void pool_core::watch_intake(const pool_thread& self) const noexcept {
  for (int round = 0; round < watch_rounds && !self.is_signalled(); ++round) {
    for (int i = 0; i < pauses_per_watch; ++i) cpu_relax();
    if (intake_.has_jobs()) return;
  }
}

work* pool_core::relieve_lookout(pool_thread& self) noexcept {
  const locked guard(*this, intake_use::leave_open);
  lookout_ = nullptr;
  self.is_lookout.store(false, std::memory_order_relaxed);
  work* item = self.given();
  if (item == nullptr && intake_open_) {
    item = next_job();
    if (item != nullptr) {
      idle_.remove(self);
      set_running(self, item);
    }
  }
  if (intake_open_ && !idle_.empty()) {
    if (work* const next = next_job()) {
      give_to_lookout(*next);
    } else {
      close_intake();
    }
  }
  return item;
}

}  // namespace weft::detail
