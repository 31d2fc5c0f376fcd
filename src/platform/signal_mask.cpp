#include <pthread.h>

#include <ctime>
#include <initializer_list>
#include <optional>

#include <weft/detail/signal_mask.hpp>

namespace weft::detail {
namespace {

/// The mask from before `block_signals_on_this_thread`.
constinit thread_local std::optional<sigset_t> original_mask;

sigset_t only_sigpipe() noexcept {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  return signals;
}

}  // namespace

signal_mask_guard::signal_mask_guard(int how, const sigset_t& set) noexcept : before_() {
  ::pthread_sigmask(how, &set, &before_);
}

signal_mask_guard::~signal_mask_guard() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

bool signal_mask_guard::was_blocked(int number) const noexcept {
  return sigismember(&before_, number) == 1;
}

sigpipe_guard::sigpipe_guard() noexcept : blocked_(SIG_BLOCK, only_sigpipe()) {
  sigset_t pending;
  was_pending_ = blocked_.was_blocked(SIGPIPE) && ::sigpending(&pending) == 0 &&
                 sigismember(&pending, SIGPIPE) == 1;
}

void sigpipe_guard::discard_signal() const noexcept {
  const sigset_t signals = only_sigpipe();
  const timespec at_once{};
  if (!was_pending_) ::sigtimedwait(&signals, nullptr, &at_once);
}

void block_signals_on_this_thread() noexcept {
  sigset_t signals;
  sigfillset(&signals);
  // Blocked, these would kill the process without running its handler.
  for (const int fault : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP}) {
    sigdelset(&signals, fault);
  }
  // Blocked, these would fail a background job's I/O on its terminal, rather than stop it.
  for (const int stop : {SIGTTIN, SIGTTOU}) sigdelset(&signals, stop);
  ::pthread_sigmask(SIG_BLOCK, &signals, &original_mask.emplace());
}

sigset_t inheritable_signal_mask() noexcept {
  if (original_mask.has_value()) return *original_mask;
  sigset_t mask{};
  ::pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return mask;
}

}  // namespace weft::detail
