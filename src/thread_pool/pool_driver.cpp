// The thread that serves a thread_pool's timers and I/O.

#include <sys/prctl.h>

#include "platform/process_exit.hpp"
#include "thread_pool/pool_core.hpp"

namespace weft::detail {
namespace {

constexpr unsigned long timer_slack_nanoseconds = 10'000;

}  // namespace

driver& pool_core::task_driver() {
  // Relaxed: the driver itself exists from the start, and guards its own state.
  if (!driver_started_.load(std::memory_order_relaxed)) {
    const locked guard(*this);
    start_driver();
  }
  return driver_;
}

void pool_core::start_driver() {
  if (driver_started_.load(std::memory_order_relaxed)) return;
  lifecycle().on_thread_start();
  driver_thread_ = thread_handle(name(), "-events", {}, [this] { run_driver(); });
  driver_started_.store(true, std::memory_order_relaxed);
}

bool pool_core::try_start_driver() noexcept {
  try {
    start_driver();
    return true;
  } catch (...) {
    return false;
  }
}

void pool_core::run_driver() noexcept {
  block_signals_on_this_thread();
  starter_.reset_affinity();
  // A timer here has a second wake-up ahead of it, so it cannot also afford the default 50 us.
  ::prctl(PR_SET_TIMERSLACK, timer_slack_nanoseconds);
  worker_context own(*this, 0, &driver_);
  for (;;) {
    const bool last_round = is_terminated();
    work* stranded = nullptr;
    {
      const locked guard(*this);
      if (size_ == 0) stranded = next_resumption(driver_tree_);
    }
    if (stranded != nullptr) {
      if (lifecycle().is_halted()) sleep_until_process_ends();
      {
        const exit_watch watch;
        const signal_mask_guard as_on_a_worker(SIG_SETMASK, inheritable_signal_mask());
        stranded->run(*stranded);
      }
      driver_.poll(now());
      const locked guard(*this);
      driver_tree_.reset();
      spread_resumptions();
    } else if (last_round) {
      return;
    } else {
      driver_.park();
    }
  }
}

}  // namespace weft::detail
