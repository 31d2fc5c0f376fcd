#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include <weft/executor.hpp>

namespace weft {

namespace detail {

std::shared_ptr<executor> blocking_pool();
/// Lets the pool end with the last call that uses it, as `exit` does. A later call makes another.
void release_blocking_pool();

template <class T>
task<T> await_while_owning(task<T> call, std::shared_ptr<executor> /*pool*/) {
  status_or<T> ended = co_await try_await(call);
  co_return co_await propagate(ended);
}

}  // namespace detail

/// `executor::run` on the process's own pool for blocking calls, for code that is handed no
/// executor. That pool starts up to 64 threads as they are needed, and each ends after ten idle
/// seconds. Further calls wait their turn without holding a thread, and none is refused.
///
/// Resumes on: the caller's executor.
/// Cancellation: a call that is still waiting is dropped; a running one is asked to stop, and its
/// real outcome is given.
/// Shutdown: the pool has none of its own. If a job calls `exit`, every call is cancelled.
template <class F, class... Args>
  requires detail::job_callable<F, std::decay_t<Args>...>
detail::marked_if_unsafe<task<detail::job_result<F, std::decay_t<Args>...>>, F,
                         detail::argument<Args>...>
run_blocking(F&& fn, Args&&... args) {
  using result = detail::job_result<F, std::decay_t<Args>...>;
  std::shared_ptr<executor> pool = detail::blocking_pool();
  task<result> call = pool->run(std::forward<F>(fn), std::forward<Args>(args)...);
  return detail::await_while_owning(std::move(call), std::move(pool));
}

}  // namespace weft
