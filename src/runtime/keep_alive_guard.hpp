#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#include "runtime/scheduler_base.hpp"
#include "runtime/worker_context.hpp"

namespace weft::detail {

/// Keeps a scheduler from being freed under a thread that is not its own. Such a thread needs one
/// for any call that could let the destructor go on, such as posting a task or ending a job. The
/// thread that made a guard must be the one to end it.
class [[nodiscard]] keep_alive_guard {
 public:
  explicit keep_alive_guard(scheduler_base& target) noexcept {
    if (context_in(&target) != nullptr) return;  // It joins its own threads.
    // Relaxed: whatever this thread does to let the destructor go on publishes it.
    if (const unsigned slot = target.outside_threads().own(); slot != thread_slots::shared) {
      own_count_ = &target.own_guards_[slot - 1].count;
      add_alone(*own_count_, 1, std::memory_order_relaxed);
    } else {
      shared_target_ = &target;
      target.shared_guards_.count.fetch_add(1, std::memory_order_relaxed);
    }
  }
  keep_alive_guard(const keep_alive_guard&) = delete;
  keep_alive_guard& operator=(const keep_alive_guard&) = delete;
  ~keep_alive_guard() {
    // Both pair with the acquire in wait_for_all(), and the second with the other guards' too.
    if (own_count_ != nullptr) {
      add_alone(*own_count_, -1, std::memory_order_release);
    } else if (shared_target_ != nullptr) {
      std::atomic<std::int32_t>& count = shared_target_->shared_guards_.count;
      if (count.fetch_sub(1, std::memory_order_acq_rel) == unowned + 1) delete shared_target_;
    }
  }

  /// For a strand, where nobody may `wait_for_all`: the last guard frees it. It has neither threads
  /// nor slots, so all of its guards share one count.
  void take_ownership() const noexcept {
    // Relaxed: our destructor publishes it.
    shared_target_->shared_guards_.count.fetch_add(unowned, std::memory_order_relaxed);
  }

  /// For a scheduler that has terminated, so that each holder is in the last steps of its call.
  static void wait_for_all(const scheduler_base& target) noexcept {
    const auto wait_for = [](const scheduler_base::guard_count& guards) {
      // Acquire pairs with the releases in the destructor.
      while (guards.count.load(std::memory_order_acquire) != 0) std::this_thread::yield();
    };
    for (const auto& each : target.own_guards_) wait_for(each);
    wait_for(target.shared_guards_);
  }

 private:
  static constexpr std::int32_t unowned = 1 << 30;

  // At most one is set.
  std::atomic<std::int32_t>* own_count_ = nullptr;
  scheduler_base* shared_target_ = nullptr;
};

}  // namespace weft::detail
