#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <optional>
#include <string>

#include <weft/cpus.hpp>
#include <weft/executor.hpp>
#include <weft/queue.hpp>
#include <weft/rejection.hpp>
#include <weft/thread_factory.hpp>

namespace weft {

/// What a `thread_pool` at its core size does with a job that finds no idle thread.
enum class growth : std::uint8_t {
  queue_first,    ///< Queues it, and grows only when the queue is full, as the JDK does.
  threads_first,  ///< Grows to `max_threads`, and queues only then.
};

struct thread_pool_options {
  /// Threads that are kept while idle. They start as jobs arrive.
  int core_threads = available_cpus();
  int max_threads = core_threads > 0 ? core_threads : 1;
  /// How long a thread above the core size stays idle before it leaves.
  any_duration keep_alive = std::chrono::seconds(60);
  queue_spec queue = weft::queue::array(1024);
  rejection_policy on_reject = rejection::abort;
  /// For threads, the log and the task dump. Empty gives `pool-N`.
  std::string name{};
  /// Core threads leave after `keep_alive` too, which must then be above zero.
  bool allow_core_timeout = false;
  weft::growth growth = weft::growth::queue_first;
  weft::thread_factory thread_factory{};

  // A hook's exception goes to `on_error`, and changes nothing else.

  /// Runs once before each job, or each run of a periodic one, on the thread that starts it.
  std::function<void()> before_execute{};
  /// Runs once after it, with its exception or null, before its future is ready.
  std::function<void(std::exception_ptr)> after_execute{};
  /// Runs once, before `is_terminated` turns true.
  std::function<void()> on_terminated{};
  /// Empty logs the exception.
  error_handler on_error{};
  /// Fills the histograms of `stats()`, for two readings of the clock a job.
  bool record_timings = false;
};

/// For `thread_pool::reconfigure`. What is left empty stays as it is.
struct thread_pool_changes {
  std::optional<int> core_threads{};
  std::optional<int> max_threads{};
  std::optional<any_duration> keep_alive{};
  /// Jobs that are queued beyond a lowered capacity still run.
  std::optional<std::int64_t> queue_capacity{};
  std::optional<rejection_policy> on_reject{};
  std::optional<bool> allow_core_timeout{};
};

/// Java's `ThreadPoolExecutor`, for blocking work. A new job starts a core thread; else it is
/// queued; else the pool grows to its maximum; else the job is rejected.
///
/// Its tasks can sleep and do I/O, and hold neither a thread nor a queue slot while they wait.
class thread_pool final : public executor {
 public:
  /// Starts no thread yet. Throws `std::invalid_argument` naming a bad option.
  explicit thread_pool(thread_pool_options options = {});

  /// Starts the missing core threads, `at_most` of them, and returns their number.
  int prestart(int at_most = std::numeric_limits<int>::max());

  /// Applies all of `changes` at one moment, or throws `std::invalid_argument` and applies none.
  /// No job is lost or interrupted: surplus threads leave when they are next idle.
  void reconfigure(const thread_pool_changes& changes);
};

}  // namespace weft
