#pragma once

#include <weft/executor.hpp>

namespace weft {

/// An executor that runs its work on the threads of another, its *base*: one piece at a time, with
/// jobs in the order of their submission. Each piece sees all that the earlier ones wrote, so what
/// only one strand touches needs no lock. It has no thread, and its queue is unbounded.
///
/// A piece ends where a task suspends, which it may do at any `co_await`. Other work of the strand
/// runs meanwhile, and the task resumes on the strand. Hold a `mutex` to keep others out for
/// longer.
///
/// It has its base's name, clock and `on_error`, and `stats()` of its own. It ignores priorities,
/// and its base's bounds and hooks.
///
/// Shutdown: its base's reaches it, so that it refuses new work even from the base's jobs, and
/// waits for its jobs. Its destructor shuts down, stops and joins, as any executor's. But it does
/// not wait where that could hold those jobs up: on a thread that runs the base, on a work-stealing
/// worker, in one of its own tasks, as part of a job's captures, and if the base is a `run_loop`
/// that has no thread. There the jobs end later; to wait for them, call `shutdown()` and await
/// `terminated()` first.
class strand final : public executor {
 public:
  /// If `base` is shut down, so is the strand. It may outlive `base`.
  explicit strand(executor& base);
  /// The same on another strand.
  // NOLINTNEXTLINE(google-explicit-constructor): it makes no copy.
  explicit strand(strand& base) : strand(static_cast<executor&>(base)) {}
};

}  // namespace weft
