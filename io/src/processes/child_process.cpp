#include "processes/child_process.hpp"

#include <csignal>
#include <utility>

#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/sleep.hpp>
#include <weft/run_blocking.hpp>

#include "back_off.hpp"
#include "processes/pidfd.hpp"
#include "processes/process_group.hpp"

namespace weft::detail {
namespace {

void reap_blocking(const shared_descriptor& pidfd) noexcept {
  siginfo_t ignored;
  wait_on_pidfd(pidfd->fd(), ignored, 0);
}

/// A job of the pool for blocking calls, which only the end of the program cancels. It blocks a
/// thread only if it lacks the means to wait without one.
task<> reap_abandoned(shared_descriptor pidfd) {
  try {
    co_await process_ended(pidfd);
  } catch (...) {
    if (stop_requested()) co_return;
  }
  reap_blocking(pidfd);
}

}  // namespace

child_process::child_process(const command_settings& settings)
    : program_(settings.arguments.front()),
      has_own_group_(settings.has_own_group),
      grace_period_(settings.grace_period) {}

child_process::~child_process() {
  if (pidfd_ == nullptr || status_.has_value()) return;
  const int sent = send_signal(SIGKILL);
  siginfo_t found;
  if (wait_on_pidfd(pidfd_->fd(), found, WNOHANG) < 0 || found.si_pid != 0) return;
  try {
    // Not here: even a killed process lasts for as long as a device keeps it waiting.
    static_cast<void>(blocking_pool()->spawn(reap_abandoned(pidfd_)));
  } catch (...) {
    if (sent == 0) reap_blocking(pidfd_);
  }
}

void child_process::adopt(pid_t pid) {
  pid_ = pid;
  unique_fd fd(open_pidfd(pid));
  if (fd.get() == -ESRCH) failure(-ECHILD, "start").raise();
  try {
    check_result(fd.get(), "start", program_);
    pidfd_ = descriptor_state::share(std::move(fd), descriptor_kind::pipe, program_);
  } catch (...) {
    ::kill(has_own_group_ ? -pid : pid, SIGKILL);
    while (result_of(::waitpid(pid, nullptr, 0)) == -EINTR) {
    }
    throw;
  }
}

int child_process::send_signal(int number) noexcept {
  const lock_guard lock(lock_);
  if (status_.has_value()) return 0;
  siginfo_t ignored;
  const int is_ours = wait_on_pidfd(pidfd_->fd(), ignored, WNOHANG | WNOWAIT);
  if (is_ours < 0) return is_ours;
  if (has_own_group_) {
    const int sent = result_of(::kill(-pid_, number));
    // The child may have left its group. And whether SIGKILL has reached it must be known, whereas
    // `kill` succeeds if it may signal any member.
    if (number != SIGKILL && ::getpgid(pid_) == pid_) return sent;
  }
  return signal_pidfd(pidfd_->fd(), number);
}

task<io::exit_status> child_process::wait(std::shared_ptr<child_process> self) {
  status ended = co_await try_await(process_ended(self->pidfd_));
  if (ended.is_cancelled()) {
    status_or<io::exit_status> terminated = co_await try_await(terminate(self));
    co_await propagate(terminated);
  }
  co_await propagate(ended);
  const cancel_scope uncancellable(link_kind::shield);
  const mutex::guard turn = co_await self->reaping_.lock();
  co_return co_await self->reap();
}

task<io::exit_status> child_process::terminate(std::shared_ptr<child_process> self) {
  const cancel_scope uncancellable(link_kind::shield);
  const mutex::guard turn = co_await self->reaping_.lock();
  if (!self->is_reaped() && self->send_signal(SIGTERM) != -ECHILD) {
    self->send_signal(SIGCONT);  // A stopped process cannot act on SIGTERM.
    // A wait that fails only cuts the grace period short.
    static_cast<void>(co_await try_await(with_timeout(self->all_ended(), self->grace_period_)));
    const int sent = self->send_signal(SIGKILL);
    if (!has_process_ended(self->pidfd_->fd())) co_await propagate(self->failure(sent, "kill"));
    status ended = co_await try_await(process_ended(self->pidfd_));
    co_await propagate(ended);
  }
  co_return co_await self->reap();
}

task<> child_process::all_ended() {
  status ended = co_await try_await(process_ended(pidfd_));
  co_await propagate(ended);
  // Finding the members takes descriptors, and a lack of those must not cost them their time.
  for (back_off shortage; has_own_group_;) {
    ended = co_await try_await(process_group_ended(pid_));
    if (ended.ok()) co_return;
    ended = co_await try_await(shortage.pause());
    co_await propagate(ended);
  }
}

task<io::exit_status> child_process::reap() {
  // A debugger learns of the end first, and no event says when it has let go.
  int result = try_reap();
  for (back_off traced; result == -EAGAIN; result = try_reap()) co_await traced.pause();
  co_await propagate(failure(result, "wait for"));
  co_return *status_;  // It never changes again.
}

int child_process::try_reap() noexcept {
  const lock_guard lock(lock_);
  if (status_.has_value()) return 0;
  siginfo_t found;
  if (const int result = wait_on_pidfd(pidfd_->fd(), found, WNOHANG); result < 0) return result;
  if (found.si_pid == 0) return -EAGAIN;
  status_ = found.si_code == CLD_EXITED ? io::exit_status{.code = found.si_status}
                                        : io::exit_status{.signal = found.si_status};
  return 0;
}

bool child_process::is_reaped() noexcept {
  const lock_guard lock(lock_);
  return status_.has_value();
}

status child_process::failure(int result, const char* call) const noexcept {
  if (result != -ECHILD) return status_of(result, call, program_);
  return status::of([&] {
    return std::system_error(
        code_of(result),
        describe_call(call, program_, "(other code has reaped it, or has SIGCHLD ignored)"));
  });
}

}  // namespace weft::detail
