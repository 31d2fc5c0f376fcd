// When a thread_pool's injection queue is open, and which worker spins on it meanwhile.

#include <algorithm>

#include "thread_pool/pool_core.hpp"

namespace weft::detail {
namespace {

/// Each round lets a batch gather for some two microseconds.
constexpr int injection_spin_rounds = 12;
constexpr int pauses_per_injection_look = 96;

}  // namespace

void pool_core::open_injection() noexcept {
  // Only where a job with room in the queue would neither start a thread nor change the order.
  const bool only_queues = limits_.queue.order == queue_order::fifo &&
                           size_ >= std::max(limits_.core_threads, 1) &&
                           (size_ == limits_.max_threads ||
                            (size_ < limits_.max_threads && limits_.growth == growth::queue_first));
  if (!only_queues || queue_.is_full() || !blocked_.empty()) return;
  if (!idle_.empty() && spinner_ == nullptr) return;
  injected_.open(queue_.room());
  injection_open_ = true;
}

void pool_core::close_injection() noexcept {
  if (!injection_open_) return;
  injection_open_ = false;
  injected_.close(queue_);
  while (!idle_.empty()) {
    work* const item = next_job();
    if (item == nullptr) return;
    give_to_idle(*item);
  }
}

void pool_core::give_to_spinner(work& item) noexcept {
  pool_thread& thread = *idle_.front();
  if (spinner_ == nullptr && idle_.next(thread) != nullptr) make_spinner(thread);
  give_to_idle(item);
}

void pool_core::make_spinner(pool_thread& thread) noexcept {
  spinner_ = &thread;
  thread.is_spinner.store(true, std::memory_order_relaxed);
}

void pool_core::spin_for_jobs(const pool_thread& self) const noexcept {
  for (int round = 0; round < injection_spin_rounds && !self.is_signalled(); ++round) {
    for (int i = 0; i < pauses_per_injection_look; ++i) cpu_relax();
    if (injected_.has_jobs()) return;
  }
}

work* pool_core::stop_spinning(pool_thread& self) noexcept {
  const locked guard(*this, injection_mode::leave_open);
  spinner_ = nullptr;
  self.is_spinner.store(false, std::memory_order_relaxed);
  work* item = self.given();
  if (item == nullptr && injection_open_) {
    item = next_job();
    if (item != nullptr) {
      idle_.remove(self);
      set_running(self, item);
    }
  }
  if (injection_open_ && !idle_.empty()) {
    if (work* const next = next_job()) {
      give_to_spinner(*next);
    } else {
      close_injection();
    }
  }
  return item;
}

}  // namespace weft::detail
