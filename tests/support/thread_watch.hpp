#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include <weft/coro/duration.hpp>

namespace weft::testing {

/// Tells from /proc when threads have done all that they are going to do. That is the event to wait
/// for before checking that something has *not* happened.
///
/// It watches the thread that made it and every thread started later, except for the caller. One
/// counts as blocked while it sleeps on a futex, with no timeout or with one that outlasts any
/// test. A thread that spins, polls or merely lacks a CPU does not, however long one looks.
class thread_watch {
 public:
  /// One for each thread, earliest first. `time_point::max()` stands for no timeout.
  using deadlines = std::vector<time_point>;

  thread_watch();

  /// Empty unless all were blocked at one moment, so that none of them can wake another.
  [[nodiscard]] std::optional<deadlines> all_blocked() const;

  /// Hangs, and so fails the test by its timeout, if a thread keeps running or waking.
  deadlines wait_until_blocked() const;

 private:
  [[nodiscard]] std::vector<pid_t> watched() const;

  std::vector<pid_t> ignored_;
};

/// Until all threads but the caller sleep at one moment, in whatever call and for however long.
void wait_until_other_threads_sleep();

}  // namespace weft::testing
