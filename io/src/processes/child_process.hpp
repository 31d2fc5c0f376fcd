#pragma once

// What a `process` shares with its tasks.
//
//   P1. The child's id, which is also that of its own group, cannot be given to another process
//       until the child is reaped. So a signal is sent only before that, and under the same lock.
//   P2. A termination reaps last, and no `wait` reaps meanwhile. Its SIGKILL thus still reaches a
//       group whose leader has gone at SIGTERM.

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/mutex.hpp>
#include <weft/io/process.hpp>

namespace weft::detail {

class child_process {
 public:
  /// Made before the child is, so that little can fail afterwards.
  explicit child_process(const command_settings& settings);
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;
  ~child_process();

  /// Takes charge of the child that has just started. If that throws, it is killed and reaped.
  void adopt(pid_t pid);

  [[nodiscard]] pid_t pid() const noexcept { return pid_; }
  [[nodiscard]] const std::string& program() const noexcept { return program_; }
  [[nodiscard]] const shared_descriptor& pidfd() const noexcept { return pidfd_; }

  /// Returns 0 or a negative `errno`. That is -ECHILD if other code has reaped the child.
  int send_signal(int number) noexcept;

  static task<io::exit_status> wait(std::shared_ptr<child_process> self);
  static task<io::exit_status> terminate(std::shared_ptr<child_process> self);

 private:
  /// Needs the child to have ended.
  task<io::exit_status> reap();
  /// Returns 0 or a negative `errno`.
  int try_reap() noexcept;
  [[nodiscard]] bool is_reaped() noexcept;
  /// The child, and all of its own group.
  task<> all_ended();
  [[nodiscard]] status failure(int result, const char* call) const noexcept;

  const std::string program_;
  const bool has_own_group_;
  const any_duration grace_period_;
  pid_t pid_ = 0;
  shared_descriptor pidfd_;

  mutex reaping_;                          // P2
  futex_mutex lock_;                       // P1
  std::optional<io::exit_status> status_;  // Guarded by `lock_`.
};

}  // namespace weft::detail
