#pragma once

// The calls on a pidfd, made directly: glibc names them only from 2.36 on, and there without C
// linkage. Results are as from `result_of`.

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include <weft/coro/task.hpp>

#include "descriptor_state.hpp"
#include "standard_streams.hpp"

namespace weft::detail {

inline int open_pidfd(pid_t pid) noexcept {
  return above_standard_streams(result_of(::syscall(SYS_pidfd_open, pid, 0)));
}

inline int signal_pidfd(int pidfd, int number) noexcept {
  return result_of(::syscall(SYS_pidfd_send_signal, pidfd, number, nullptr, 0));
}

/// `waitid` for a child's end. `found.si_pid` is zero if WNOHANG found it running.
inline int wait_on_pidfd(int pidfd, siginfo_t& found, int flags) noexcept {
  constexpr auto by_pidfd = static_cast<idtype_t>(3);  // P_PIDFD
  for (;;) {
    found = {};
    const int result =
        result_of(::waitid(by_pidfd, static_cast<id_t>(pidfd), &found, WEXITED | flags));
    if (result != -EINTR) return result;
  }
}

inline bool has_process_ended(int pidfd) noexcept {
  return perform({.code = opcode::await_readable, .fd = pidfd}) > 0;
}

/// Waits until the process has ended, and does not reap it.
inline task<> process_ended(shared_descriptor pidfd) {
  descriptor_use use(pidfd.get(), "wait for");
  co_await propagate(use.begin());
  io_request request = use.request(opcode::await_readable);
  request.name = "child process";
  const int result = co_await io_call(request);
  co_await propagate(use.check(result));
}

}  // namespace weft::detail
