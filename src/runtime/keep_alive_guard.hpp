#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#include "runtime/scheduler_base.hpp"
#include "runtime/worker_context.hpp"

namespace weft::detail {

/// Keeps a scheduler from being freed under a thread that is not its own. Such a thread needs one
/// for any call that could let the destructor go on, such as posting a task or ending a job.
class [[nodiscard]] keep_alive_guard {
 public:
  explicit keep_alive_guard(scheduler_base& target) noexcept
      : target_(context_in(&target) != nullptr ? nullptr : &target) {
    // Relaxed: whatever this thread does to let the destructor go on publishes it.
    if (target_ != nullptr) target_->keep_alive_.count.fetch_add(1, std::memory_order_relaxed);
  }
  keep_alive_guard(const keep_alive_guard&) = delete;
  keep_alive_guard& operator=(const keep_alive_guard&) = delete;
  ~keep_alive_guard() {
    if (target_ == nullptr) return;
    // acq_rel pairs with the other guards' and with the acquire in wait_for_all().
    const std::int32_t before = target_->keep_alive_.count.fetch_sub(1, std::memory_order_acq_rel);
    if (before == unowned + 1) delete target_;
  }

  /// For a scheduler without threads, where nobody may `wait_for_all`: the last guard frees it.
  void take_ownership() const noexcept {
    // Relaxed: our destructor publishes it.
    target_->keep_alive_.count.fetch_add(unowned, std::memory_order_relaxed);
  }

  /// For a scheduler that has terminated, so that each holder is in the last steps of its call.
  static void wait_for_all(const scheduler_base& target) noexcept {
    // Acquire pairs with the release in the destructor.
    while (target.keep_alive_.count.load(std::memory_order_acquire) != 0) std::this_thread::yield();
  }

 private:
  static constexpr std::int32_t unowned = 1 << 30;

  scheduler_base* target_;  // Null on the scheduler's own threads, which it joins.
};

}  // namespace weft::detail
