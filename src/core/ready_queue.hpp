#pragma once

#include <atomic>
#include <cstdint>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/detail/work.hpp>

namespace weft::detail {

/// A FIFO of work for any number of threads.
class ready_queue {
 public:
  void push(work& item) noexcept;
  work* pop() noexcept;
  /// Gives the first item, and moves up to half of the others, `at_most`, to `other`.
  work* pop_and_share(ready_queue& other, std::int64_t at_most) noexcept;
  /// Moves the jobs that have not started to `jobs`.
  void take_new_jobs(work_list& jobs) noexcept;

  /// Pairs with `push`: a thread that announces its sleep and then looks here cannot miss a pusher
  /// that misses the announcement.
  [[nodiscard]] bool empty() const noexcept { return size_.load(std::memory_order_seq_cst) == 0; }

 private:
  void append(work_list& items, std::int64_t count) noexcept;
  void shrink(std::int64_t count) noexcept;

  futex_mutex lock_;
  std::atomic<std::int64_t> size_{0};  // Written under the lock.
  work_list items_;
};

/// Whether `item` is a job that has not started.
bool is_new_job(const work& item) noexcept;

/// Moves the jobs that have not started from `items` to `jobs`, and gives their number.
std::int64_t move_new_jobs(work_list& items, work_list& jobs) noexcept;

}  // namespace weft::detail
