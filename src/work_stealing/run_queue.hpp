#pragma once

// The new jobs and woken tasks of one worker.
//
// A task that sends a message usually waits right afterwards, so its receiver is best run next on
// the same worker, from the *next slot*. Moving it would cost more than running it: both ends would
// then fight over the channel's cache lines. So thieves take only what has waited for
// `steal_delay`. They find that out by looking twice, which spares the owner any clock.

#include <atomic>
#include <chrono>
#include <cstdint>

#include <weft/coro/detail/atomics.hpp>
#include <weft/coro/duration.hpp>

#include "runtime/ready_queue.hpp"

namespace weft::detail {

class run_queue {
 public:
  /// Longer than a burst of messages takes, and well below the time to wake a thread.
  static constexpr std::chrono::microseconds steal_delay{8};

  // The owner's side.

  void push(work& item) noexcept { queue_.push(item); }
  work* pop() noexcept;
  /// False if the slot is taken, so that tasks which are woken together run in that order, or if
  /// it has gone ahead of the queue often enough.
  bool try_push_next(work& item) noexcept;
  work* pop_next() noexcept;
  /// Relaxed: a hint, but never wrongly false for the owner.
  [[nodiscard]] bool has_next() const noexcept {
    return next_.load(std::memory_order_relaxed) != nullptr;
  }

  // Any thread.

  /// An item that has waited too long, or null. More of them may go to the caller's `own` queue.
  work* steal(run_queue& own, time_point now) noexcept;
  /// Whether the last look found it in use, and so another is called for.
  [[nodiscard]] bool was_in_use() const noexcept { return in_use_.load(std::memory_order_relaxed); }
  /// Pairs with the pushes, as `ready_queue::empty` does.
  [[nodiscard]] bool empty() const noexcept {
    return queue_.empty() && next_.load(std::memory_order_seq_cst) == nullptr;
  }
  [[nodiscard]] std::int64_t size_hint() const noexcept { return queue_.size_hint(); }
  void take_if(work_filter filter, work_list& taken) noexcept { queue_.take_if(filter, taken); }
  /// Without the slot, which never holds a new job.
  void for_each(const work_visitor& visit) noexcept { queue_.for_each(visit); }

 private:
  using count = std::atomic<std::int64_t>;

  // All but `queue_` and `next_` are relaxed: a stale value only moves a steal by one look.

  ready_queue queue_;
  std::atomic<work*> next_{nullptr};
  count pops_{0};
  count slot_uses_{0};
  int slot_uses_in_a_row_ = 0;  // The owner's alone.

  // What the last look found. Only thieves touch these.
  alignas(cache_line) std::atomic<time_point> next_look_{};
  count pops_when_drained_{0};
  count slot_uses_seen_{0};
  std::atomic<bool> in_use_{false};
};

}  // namespace weft::detail
