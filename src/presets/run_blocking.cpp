#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <memory>
#include <utility>

#include <weft/coro/detail/no_destructor.hpp>
#include <weft/run_blocking.hpp>
#include <weft/thread_pool.hpp>

#include "platform/cpu_set.hpp"
#include "platform/process_exit.hpp"

namespace weft::detail {
namespace {

/// Each call shares the pool, so `exit` never ends it under one. A call from a later static
/// destructor, or in a forked child, makes another.
struct pool_of_process {
  futex_mutex lock;
  std::shared_ptr<executor> pool;
  pid_t process = 0;

  static pool_of_process& instance() {
    static no_destructor<pool_of_process> one;
    return one.value;
  }
};

/// The first caller, whose CPUs a pool's threads would get, may be pinned.
void use_cpus_of_main_thread() noexcept {
  cpu_set cpus;
  if (::sched_getaffinity(::getpid(), cpu_set::bytes, cpus.native()) == 0) {
    ::sched_setaffinity(0, cpu_set::bytes, cpus.native());
  }
}

std::shared_ptr<executor> take_blocking_pool() {
  pool_of_process& shared = pool_of_process::instance();
  const lock_guard guard(shared.lock);
  std::shared_ptr<executor> taken = std::move(shared.pool);
  return shared.process == ::getpid() ? taken : nullptr;
}

void end_blocking_pool_at_exit() {
  const std::shared_ptr<executor> pool = take_blocking_pool();
  if (pool == nullptr || !is_exiting_from_job()) return;
  // Callers that will never resume may share it still, and their calls must not start.
  begin_holding_main_thread();
  pool->shutdown_now();
}

}  // namespace

void release_blocking_pool() { take_blocking_pool(); }

std::shared_ptr<executor> blocking_pool() {
  pool_of_process& shared = pool_of_process::instance();
  const lock_guard guard(shared.lock);
  if (shared.pool == nullptr || shared.process != ::getpid()) {
    // Its queue needs no bound: each job in it is a call that a task awaits.
    shared.pool = std::make_shared<thread_pool>(thread_pool_options{
        .core_threads = 0,
        .max_threads = 64,
        .keep_alive = std::chrono::seconds(10),
        .queue = queue::linked(),
        .name = "weft-blocking",
        .growth = growth::threads_first,
        .thread_factory = thread_options{.on_start = &use_cpus_of_main_thread}});
    shared.process = ::getpid();
    static_cast<void>(
        std::atexit(&end_blocking_pool_at_exit));  // Failing that, it lives to the end.
  }
  return shared.pool;
}

}  // namespace weft::detail
