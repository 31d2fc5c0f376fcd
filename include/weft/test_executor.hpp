#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include <weft/executor.hpp>

namespace weft {

/// `test_executor::block_on` found that nothing can ever wake its task. `what()` holds the task
/// dump.
class deadlock_error : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

struct test_executor_options {
  /// With a seed, ready tasks run in a shuffled order that the same seed repeats.
  std::optional<std::uint64_t> seed{};
  std::string name = "test";
  /// Empty logs the exception.
  error_handler on_error{};
};

/// An executor for tests, with a virtual clock that sleeps, timeouts and periodic jobs all obey.
/// It has no thread: work runs only inside the calls below, on one thread at a time.
///
/// `await_termination` and the destructor run it as `block_on` does.
class test_executor final : public executor {
 public:
  explicit test_executor(test_executor_options options = {});

  /// Runs until nothing is ready. The clock stands still.
  void run_until_idle();

  /// Moves the clock by `amount`, stopping at each deadline on the way to run what is due. It does
  /// not wait for other executors. Throws `std::invalid_argument` if `amount` is negative.
  void advance(any_duration amount);

  /// Like `advance`, in one step, as if the machine had been suspended: all that was due runs late.
  /// A task of this executor may call it too, to stand for time spent computing.
  void jump(any_duration amount);

  /// Runs until `awaited` has ended, and returns its result. When nothing is ready, the clock jumps
  /// to the next deadline.
  ///
  /// While a task waits for another executor or a file, the clock stands still: for as long in real
  /// time as the next deadline is away, and at least a second. Sockets and promises do not hold it.
  ///
  /// If nothing is ready, no timer is pending and nothing outside is awaited, the task is cancelled
  /// and `deadlock_error` is thrown. So it is beside periodic jobs, if the task depends on a cycle
  /// of waits for locks and jobs that they do not break; see docs/timers.md.
  template <awaitable A>
  await_result_t<A> block_on(A&& awaited) {
    require_not_running("block_on");
    future<await_result_t<A>> pending = spawn(detail::as_task(std::forward<A>(awaited)));
    run_until_ready(detail::future_access::state_of(pending));
    return pending.get();
  }

 private:
  void require_not_running(const char* call) const;
  void run_until_ready(detail::future_state& awaited);
};

}  // namespace weft
