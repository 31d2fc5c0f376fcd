#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <memory>
#include <utility>

#include <weft/coro/detail/no_destructor.hpp>
#include <weft/run_blocking.hpp>
#include <weft/thread_pool.hpp>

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

}  // namespace

void release_blocking_pool() {
  pool_of_process& shared = pool_of_process::instance();
  std::shared_ptr<executor> released;  // After the lock.
  const lock_guard guard(shared.lock);
  released.swap(shared.pool);
}

std::shared_ptr<executor> blocking_pool() {
  pool_of_process& shared = pool_of_process::instance();
  const lock_guard guard(shared.lock);
  if (shared.pool == nullptr || shared.process != ::getpid()) {
    // Its queue needs no bound: each job in it is a call that a task awaits.
    shared.pool =
        std::make_shared<thread_pool>(thread_pool_options{.core_threads = 0,
                                                          .max_threads = 64,
                                                          .keep_alive = std::chrono::seconds(10),
                                                          .queue = queue::linked(),
                                                          .name = "weft-blocking",
                                                          .growth = growth::threads_first});
    shared.process = ::getpid();
    static_cast<void>(std::atexit(&release_blocking_pool));  // Failing that, it lives to the end.
  }
  return shared.pool;
}

}  // namespace weft::detail
