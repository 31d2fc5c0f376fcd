#pragma once

#include <atomic>
#include <cstddef>

#include <weft/coro/detail/atomics.hpp>

namespace weft::detail {

/// Carries the memory of `execute` jobs back from an executor's threads to its submitters. Left to
/// malloc, every job would have the two sides meet at the lock of the submitter's arena.
///
/// Blocks come from `operator new` one by one, so any thread may also just delete one.
class block_recycler {
  struct block {
    block* next;
  };

 public:
  /// Holds a job with about 50 bytes of captures.
  static constexpr std::size_t block_size = 184;

  /// Free blocks of one thread.
  class batch {
   public:
    batch() = default;
    batch(const batch&) = delete;
    batch& operator=(const batch&) = delete;
    ~batch();

   private:
    friend block_recycler;
    block* first_ = nullptr;
    block* last_ = nullptr;
    int count_ = 0;
  };

  void* allocate();
  /// Adds `memory` to `own`, and hands that over when it is full.
  void release(void* memory, batch& own) noexcept;

 private:
  alignas(cache_line) futex_mutex ready_lock_;
  batch ready_;
  alignas(cache_line) futex_mutex returned_lock_;
  batch returned_;
  std::atomic<bool> any_returned_{false};  // Relaxed: a hint that saves the lock.
};

}  // namespace weft::detail
