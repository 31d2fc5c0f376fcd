#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <vector>

#include <weft/coro/detail/atomics.hpp>

#include "runtime/thread_slots.hpp"

namespace weft::detail {

/// Carries the memory of `execute` jobs back from an executor's threads to its submitters. Left to
/// malloc, every job would have the two sides meet at the lock of the submitter's arena. Here they
/// meet once for a batch, and only submitters without a slot of their own take a lock for each job.
///
/// Blocks come from `operator new` one by one, so any thread may also just delete one. They are
/// kept in arrays: a list could only be fetched from the last user's core one block after the
/// other.
class block_recycler {
 public:
  /// Holds a job with 64 bytes of captures.
  static constexpr std::size_t block_size = 184;
  static constexpr std::size_t blocks_per_batch = 64;

  /// Free blocks of one thread.
  class batch {
   public:
    batch() noexcept {}  // NOLINT(modernize-use-equals-default): that could zero the array.
    batch(const batch&) = delete;
    batch& operator=(const batch&) = delete;
    ~batch() { clear(); }

   private:
    friend block_recycler;

    void clear() noexcept;

    /// Release and acquire pair across two threads that own a slot one after the other.
    std::atomic<std::size_t> count_{0};
    std::array<void*, blocks_per_batch> blocks_;
  };

  /// That many submitters can have a slot.
  explicit block_recycler(unsigned submitters);
  block_recycler(const block_recycler&) = delete;
  block_recycler& operator=(const block_recycler&) = delete;
  ~block_recycler();

  void* allocate();
  /// Adds `memory` to `own`, and hands that over when it is full.
  void release(void* memory, batch& own) noexcept;

 private:
  struct alignas(cache_line) supply : batch {};

  /// Null if `from` is empty and no batch has come back.
  void* take_block(batch& from) noexcept;
  bool try_refill(batch& empty) noexcept;
  bool try_keep(const batch& full) noexcept;

  thread_slots submitters_;
  std::vector<supply> supplies_;  // By slot.
  alignas(cache_line) futex_mutex shared_supply_lock_;

  alignas(cache_line) futex_mutex returned_lock_;
  std::atomic<bool> any_returned_{false};  // Relaxed: a hint that saves the lock.
  std::vector<std::array<void*, blocks_per_batch>> returned_;
};

}  // namespace weft::detail
