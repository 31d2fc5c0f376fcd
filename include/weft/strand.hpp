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
/// Shutdown: its base's reaches it, and waits for its jobs. Its destructor shuts down, stops and
/// joins, as any executor's, but never holds up its base: on a thread that runs the base, on a
/// work-stealing worker and in one of its own tasks it does not wait, and the jobs end later. To
/// wait for them there, call `shutdown()` and await `terminated()` first.
class strand final : public executor {
 public:
  /// If `base` is shut down, so is the strand. It may outlive `base`.
  explicit strand(executor& base);
};

}  // namespace weft
