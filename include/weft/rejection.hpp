#pragma once

#include <cstdint>
#include <functional>
#include <variant>

#include <weft/job.hpp>

namespace weft {

/// What a `thread_pool` does with a job when its queue is full and it cannot grow. After shutdown,
/// every policy throws `rejected_error`.
enum class rejection : std::uint8_t {
  /// The submitter gets `rejected_error`.
  abort,
  /// The submitter's thread runs it. For `run` and `schedule` this acts as `wait`.
  caller_runs,
  /// It is dropped, and its future holds `rejected_error`.
  discard,
  /// The job that would run next is dropped in its favour; with an empty queue, it is itself.
  discard_oldest,
  /// Back-pressure: a task suspends and a plain thread blocks, and they are admitted in order.
  wait,
};

/// Is given the refused job on the submitter's thread, with no lock held. Its exception reaches the
/// submitter.
using rejection_handler = std::function<void(job)>;

/// A `rejection`, or a handler of yours.
using rejection_policy = std::variant<rejection, rejection_handler>;

}  // namespace weft
