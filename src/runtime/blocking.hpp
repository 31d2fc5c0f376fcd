#pragma once

// Refuses a blocking call that would hold a work-stealing worker, or that could never return.

#include <stop_token>

#include <weft/coro/detail/scheduler.hpp>

namespace weft::detail {

class future_state;
class scheduler_base;
class worker_context;

/// A thread's wait, for the life of a local variable. If the thread is a `thread_pool`'s, that pool
/// knows of it.
class [[nodiscard]] blocking_call {
 public:
  enum class until : bool { ready, admitted };

  /// `awaited` is a job of `target`, which may be gone, or null if a timeout can end the wait.
  /// Throws `std::logic_error` if no thread would be left to run it.
  blocking_call(const char* call, const scheduler* target, const future_state& awaited, until end,
                const std::stop_token& stop);
  blocking_call(const blocking_call&) = delete;
  blocking_call& operator=(const blocking_call&) = delete;
  ~blocking_call();

  const scheduler* const target;
  const future_state& awaited;
  const until end;
  const std::stop_token& stop;

 private:
  const worker_context* pool_thread_;
};

/// For `sync_wait`, round a park that only another executor can end. A `thread_pool` does not count
/// its thread as busy meanwhile. It takes no lock, since this may be a forked child.
void set_thread_parked(bool is_parked) noexcept;

/// Whether the calling thread may block, and `target`, which may be gone, has no use for it.
bool could_block_for(const scheduler* target) noexcept;

// These throw `std::logic_error` naming the call and the fix. `target` may be null or gone.

/// For a thread that is about to block until `target` has done something.
void require_may_block(const char* call, const scheduler* target);
/// For a task that is about to give `target` a job and wait for it, though the only thread of
/// `target` may be blocked below the task, in `sync_wait`.
void require_not_blocked_below(const scheduler_base& target);
/// The same where that thread is the last free one. `awaited` is null for a job that is yet to be
/// admitted. It is refused only if the task has no sibling or timeout that could end the wait.
void require_free_thread(const scheduler* target, const future_state* awaited);

}  // namespace weft::detail
