#pragma once

#include <atomic>
#include <cstdint>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/detail/work.hpp>

#include "runtime/fifo_cursor.hpp"

namespace weft::detail {

using work_filter = bool (*)(const work&) noexcept;

/// Moves the items that `filter` accepts from `items` to `taken`, and returns their number.
std::int64_t move_if(work_filter filter, work_list& items, work_list& taken) noexcept;

/// A FIFO of work for any number of threads.
class ready_queue {
 public:
  void push(work& item) noexcept;
  work* pop() noexcept;
  /// Returns the first item, and moves up to half of the others, `at_most`, to `other`.
  work* pop_and_share(ready_queue& other, std::int64_t at_most) noexcept;
  /// Moves the items that `filter` accepts to the end of `taken`, in their order.
  void take_if(work_filter filter, work_list& taken) noexcept;
  /// Visits the items in steps, between which the queue is in use.
  void for_each(const work_visitor& visit) noexcept;

  /// Pairs with `push`: a thread that announces its sleep and then looks here cannot miss a pusher
  /// that misses the announcement.
  [[nodiscard]] bool empty() const noexcept { return size_.load(std::memory_order_seq_cst) == 0; }
  /// Relaxed, so only a hint.
  [[nodiscard]] std::int64_t size_hint() const noexcept {
    return size_.load(std::memory_order_relaxed);
  }

 private:
  void append(work_list& items, std::int64_t count) noexcept;
  void shrink(std::int64_t count) noexcept;

  futex_mutex lock_;
  std::uint32_t pops_ = 0;             // For a `fifo_cursor`.
  std::atomic<std::int64_t> size_{0};  // Written under the lock.
  work_list items_;
};

}  // namespace weft::detail
