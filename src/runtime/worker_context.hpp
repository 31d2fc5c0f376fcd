#pragma once

#include <weft/coro/detail/thread_state.hpp>

#include "runtime/block_recycler.hpp"
#include "runtime/scheduler_base.hpp"

namespace weft::detail {

/// Makes the calling thread one of a scheduler's for the life of a local variable. Contexts nest,
/// as when a `thread_pool` job calls `sync_wait`.
class worker_context {
 public:
  /// `polled` is the driver that this thread polls, if any.
  worker_context(scheduler_base& owner, unsigned shard, driver* polled,
                 void* worker = nullptr) noexcept;
  worker_context(const worker_context&) = delete;
  worker_context& operator=(const worker_context&) = delete;
  ~worker_context();

  scheduler_base& owner;
  /// Which of the owner's sharded counters this thread writes. No other thread may use it at the
  /// same time, unless it is zero.
  const unsigned shard;
  driver* const own_driver;
  /// The owner's own record of this thread.
  void* const worker;
  worker_context* const outer;
  block_recycler::batch free_blocks;
  /// The outermost strand that the thread is running.
  const scheduler* strand = nullptr;
  bool is_work_stealing = false;
  /// False in `run_loop::poll`, which soon gives the thread back to what is below it, and where a
  /// `run_loop` runs above one of its own tasks.
  bool holds_thread = true;

 private:
  thread_state saved_;
};

extern constinit thread_local worker_context* current_context;

/// The innermost context, if it is one of `owner`'s, which may be gone.
inline worker_context* context_in(const scheduler* owner) noexcept {
  return current_context != nullptr && &current_context->owner == owner ? current_context : nullptr;
}

/// Whether the calling thread is a worker of a work-stealing pool, and so may not block.
inline bool is_work_stealing_worker() noexcept {
  return current_context != nullptr && current_context->is_work_stealing;
}

/// Whether any of the calling thread's contexts is one of `owner`'s.
bool is_thread_of(const scheduler* owner) noexcept;
/// Whether the calling thread is a worker of either kind of pool.
bool is_pool_thread() noexcept;

}  // namespace weft::detail
