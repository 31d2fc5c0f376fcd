#pragma once

#include <utility>

#include <weft/detail/typed_jobs.hpp>

namespace weft {

namespace detail {

/// Makes the calling thread an executor until `job` has ended. `call` names the public function.
void run_on_this_thread(runnable job, const char* call);

}  // namespace detail

/// Blocks until `awaited` has ended, and returns its result or throws its exception. Meanwhile the
/// calling thread is its executor, timers and I/O included, and runs nothing else.
///
/// Throws `std::logic_error` on a work-stealing worker; use `co_await` there.
/// Cancellation: none from outside. Wrap the argument in `with_stop_token` or `with_timeout`.
template <awaitable A>
await_result_t<A> sync_wait(A&& awaited) {
  using result = await_result_t<A>;
  auto& job = *new detail::task_job<result>(detail::as_task(std::forward<A>(awaited)), {});
  future<result> pending = detail::future_access::open<result>(job);
  detail::run_on_this_thread(detail::runnable(job), "sync_wait");
  return pending.get();
}

}  // namespace weft
