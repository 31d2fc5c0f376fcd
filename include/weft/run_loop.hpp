#pragma once

#include <string>

#include <weft/executor.hpp>

namespace weft {

struct run_loop_options {
  std::string name = "loop";
  /// Empty logs the exception.
  error_handler on_error{};
};

/// An executor without a thread, for a program that has an event loop already: that loop watches
/// `native_handle()` and calls `poll()`. Or give it a thread with `run()`. Either way one thread at
/// a time runs it, and another that tries meanwhile gets `std::logic_error`.
///
/// The thread that last ran it is *its thread*, unless that was a pool's worker in `poll()`. There,
/// a call that would block for one of its jobs throws `std::logic_error`, while `await_termination`
/// and `shutdown_within` run it. So do those calls and the destructor of a pool or a strand, if a
/// task of that has waited for any other executor. Of several loops, they run only the oldest.
///
/// Shutdown: the destructor runs it on the calling thread until all its tasks have ended. Make the
/// other loop stop watching first.
class run_loop final : public executor {
 public:
  /// Throws `std::system_error` if its descriptors cannot be made.
  explicit run_loop(run_loop_options options = {});

  /// A descriptor that is readable while there is work: a ready task, a due timer or finished I/O.
  /// It also turns readable when the loop terminates. Only watch it; never read or close it.
  [[nodiscard]] int native_handle() const noexcept;

  /// Runs what is ready for up to about a millisecond, and never waits. A task that is still busy
  /// then yields at its next wait or fork, and what is left keeps the descriptor readable.
  ///
  /// A task may call it again, as it does by opening a modal dialog. Other tasks then run.
  void poll();

  /// Runs it, sleeping while it is idle, until it has been shut down and all its work has ended.
  /// Throws `std::logic_error` in one of its own tasks, and on a work-stealing worker.
  void run();
  using executor::run;
};

}  // namespace weft
