#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <weft/coro/task.hpp>
#include <weft/io/command.hpp>
#include <weft/io/descriptor.hpp>

namespace weft::detail {
class child_process;
}

namespace weft::io {

/// How a process ended. Just one of the two is set.
struct exit_status {
  /// What it passed to `exit`.
  std::optional<int> code{};
  /// The signal that killed it.
  std::optional<int> signal{};

  [[nodiscard]] bool success() const noexcept { return code == 0; }
  /// "exit status 3", or "signal 9 (Killed)".
  [[nodiscard]] std::string to_string() const;

  friend bool operator==(const exit_status&, const exit_status&) noexcept = default;
};

/// What one of a child's standard streams is.
enum class stdio : std::uint8_t {
  inherit,  ///< The same as this process's.
  pipe,     ///< A pipe, whose other end the `process` has.
  null,     ///< /dev/null.
};

struct process_options {
  stdio input = stdio::inherit;
  stdio output = stdio::inherit;
  stdio error = stdio::inherit;
};

struct process_run_options {
  /// All of the child's standard input. `run` copies it, and the child need not read it.
  std::string_view input{};
  /// The most bytes of standard output, and again of standard error.
  std::int64_t max_output = std::int64_t{16} << 20U;
};

struct process_result {
  exit_status status;
  std::string output;
  std::string error;
};

/// A child process. It is move-only and belongs to no executor. Its members may be called from
/// several threads at once, and throw `std::logic_error` if it is empty or moved from.
///
/// The child starts with no descriptor but its standard streams and no signal blocked. Each signal
/// has its default action, except that an ignored SIGHUP stays ignored, as `nohup` intends.
///
/// Resumes on: the caller's executor.
/// Shutdown: is a cancellation, so an executor's destructor waits out the grace period.
/// Lifetime: a task does not refer to this object, and shares the child with it. If the last of
/// them goes before the child is reaped, that gets SIGKILL and is reaped in the background.
class process {
 public:
  process() noexcept = default;
  process(process&&) noexcept = default;
  process& operator=(process&& other) noexcept;
  ~process() = default;

  /// Starts the program, which holds the caller's thread until the kernel has found and opened it.
  /// Throws a `std::system_error` that names the program, or the directory if that is the cause.
  ///
  /// Cancellation: throws `cancelled_error`, and nothing was started.
  static task<process> start(command program, process_options options = {});

  /// Starts the program, gives it its input, collects both outputs until every process has closed
  /// them, and waits for it. A status other than success is a result, not an error. Too much output
  /// terminates the child and fails with `errc::limit_exceeded`. Throws `std::invalid_argument` if
  /// that limit is negative.
  ///
  /// Cancellation: terminates the child and throws `cancelled_error`. The output is dropped.
  static task<process_result> run(command program, process_run_options options = {});

  /// Waits for the child to end, and reaps it. Any number of calls give the same status. It leaves
  /// the pipes alone: a child that waits for input, or for room to write, does not end.
  ///
  /// Cancellation: does what `terminate` does, and then throws `cancelled_error`.
  task<exit_status> wait();

  /// Sends SIGTERM and SIGCONT, then SIGKILL to what outlasts the grace period, and reaps the
  /// child. If that is reaped already, it only gives the status.
  ///
  /// Cancellation: none, once it has started.
  task<exit_status> terminate();

  /// To the child, or to its own process group. Does nothing once the child is reaped, so it never
  /// reaches another process that has got the same id.
  void send_signal(int number);

  /// Another process may have it once the child is reaped.
  [[nodiscard]] pid_t pid() const;

  /// This side's end of a pipe, which may be closed or moved away. Throws `std::logic_error` unless
  /// that stream is a `stdio::pipe`.
  [[nodiscard]] descriptor& input();
  [[nodiscard]] descriptor& output();
  [[nodiscard]] descriptor& error();

 private:
  [[nodiscard]] const std::shared_ptr<detail::child_process>& child() const;
  [[nodiscard]] descriptor& pipe(std::size_t stream);

  std::array<std::optional<descriptor>, 3> pipes_;
  // Destroyed first, so that a child which is killed does not see an end of its input before that.
  std::shared_ptr<detail::child_process> child_;
};

}  // namespace weft::io
