#pragma once

#include <weft/coro/detail/thread_state.hpp>

#include "core/job_recycler.hpp"

namespace weft::detail {

class driver;
class executor_core;

/// Makes the calling thread one of an executor's for the life of a local variable. Seats nest, as
/// when a `thread_pool` job calls `sync_wait`.
class worker_context {
 public:
  /// `shard` picks the thread's part of the ledger. `polled` is the driver that it polls, if any.
  worker_context(executor_core& owner, unsigned shard, driver* polled,
                 void* worker = nullptr) noexcept;
  worker_context(const worker_context&) = delete;
  worker_context& operator=(const worker_context&) = delete;
  ~worker_context();

  executor_core& core;
  const unsigned shard;
  driver* const own_driver;
  /// The executor's own record of this thread.
  void* const worker;
  worker_context* const outer;
  job_recycler::batch free_jobs;

 private:
  thread_state saved_;
};

[[gnu::tls_model("initial-exec")]] extern constinit thread_local worker_context* current_context;

/// The innermost seat, if it is one of `core`'s.
inline worker_context* context_in(const executor_core& core) noexcept {
  return current_context != nullptr && &current_context->core == &core ? current_context : nullptr;
}

/// Whether any of the calling thread's seats is one of `core`'s.
bool is_thread_of(const scheduler* core) noexcept;

// Rule 12. These throw `std::logic_error` naming `call`.

/// For a thread that is about to block until `target`, which may be null or gone, has done
/// something.
void require_may_block(const char* call, const scheduler* target);
/// For a task that is about to wait for `target`, whose only thread may be blocked below it.
void require_not_blocked_below(const char* call, const executor_core& target);

}  // namespace weft::detail
