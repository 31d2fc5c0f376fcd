#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <string_view>

#include <weft/coro/detail/scheduler.hpp>
#include <weft/coro/detail/status.hpp>
#include <weft/coro/detail/steal_deque.hpp>
#include <weft/coro/detail/stop_tree.hpp>

namespace weft::detail {

struct frame;

/// Where a work-stealing worker's forks go.
struct local_deque {
  /// As `stack_limit`, it sends the next fork to a checkpoint.
  static constexpr std::uintptr_t interrupt = std::numeric_limits<std::uintptr_t>::max();
  /// Units of `idle_counts`. Below the first it has only workers that are not woken for a fork.
  static constexpr std::uint64_t one_thief = std::uint64_t{1} << 16;
  static constexpr std::uint64_t one_searcher = std::uint64_t{1} << 48;

  steal_deque<frame> forks;
  /// A copy of the thread's own, which the watchdog may replace with `interrupt`. Always relaxed:
  /// it publishes nothing.
  std::atomic<std::uintptr_t> stack_limit{0};
  /// The word in which the pool counts its idle workers.
  const std::atomic<std::uint64_t>* idle_counts = nullptr;

  /// Whether a worker would take a fork now. Relaxed, so only a hint.
  [[nodiscard]] bool has_thieves() const noexcept {
    return idle_counts->load(std::memory_order_relaxed) >= one_thief;
  }
  /// Whether, by these `idle_counts`, some would and none of them searches.
  static constexpr bool wants_wake(std::uint64_t counts) noexcept {
    return counts - one_thief < one_searcher - one_thief;
  }
};

/// What the running task knows about its surroundings. Keeping it here, not in each frame, is what
/// makes a fork cheap: a frame saves it only when it really suspends.
struct thread_state {
  scheduler* home = nullptr;
  local_deque* deque = nullptr;
  stop_node* node = nullptr;
  stop_node* scope = nullptr;
  /// Tasks run as nested calls only while the stack is above this address, which bounds it.
  std::uintptr_t stack_limit = std::numeric_limits<std::uintptr_t>::max();
  /// A task to start once the stack has unwound.
  frame* deferred = nullptr;
  /// The cooperative budget: what is left to spend until the next `scheduler::checkpoint`.
  int budget = 0;
  /// Whether the task that just gave the thread back has suspended rather than ended.
  bool suspended = false;
  /// Whether the running task is an arm of `when_any` that has yet to wait.
  bool starting_arm = false;
  /// How often `shuffle` was called, which is all the state that it has.
  std::uint64_t shuffles = 0;

  void enter(stop_node& context) noexcept {
    context.link();
    node = &context;
    scope = &context.nearest_scope();
  }
};

/// Never keep a reference to it across a `co_await`: the task may go on in another thread.
extern constinit thread_local thread_state this_thread;

inline constexpr std::string_view one_copy_advice =
    "If a program and its plugins each link weft statically, they cannot share tasks or what "
    "tasks wait on. Build weft with -DBUILD_SHARED_LIBS=ON, and link them all to that one copy.";

[[noreturn]] void die_without_executor() noexcept;

/// For code that runs in a task. Each copy of weft in a process has a `this_thread` of its own,
/// which another copy's executor leaves empty.
inline void require_executor() noexcept {
  if (this_thread.home == nullptr) [[unlikely]] {
    die_without_executor();
  }
}

inline task_context current_task_context() noexcept {
  require_executor();
  return this_thread.scope->context();
}

/// The caller's task-local values. Null if it has none, as outside a job.
inline const shared_locals* current_locals() noexcept {
  return this_thread.scope != nullptr ? this_thread.scope->context().locals() : nullptr;
}

[[gnu::always_inline]] inline std::uintptr_t stack_position() noexcept {
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

/// Whether the running task was asked to stop.
inline bool stop_requested() noexcept {
  require_executor();
  return this_thread.scope->may_be_stopped() && this_thread.node->stop_requested();
}

/// A cancellation if the running task was asked to stop.
inline status stop_status() noexcept { return stop_requested() ? status::cancelled() : status(); }

/// For a failure that the running task will not pass on: reports it if it `must_be_seen`.
void drop_failure(status failure) noexcept;

/// What a wait takes from the cooperative budget. A forked child takes one.
inline constexpr int cost_of_wait = 16;
/// The largest budget: 64 waits.
inline constexpr int full_budget = 64 * cost_of_wait;

/// Spends some of the budget. True if other ready work is owed a turn. Every wait that need not
/// suspend asks here, so no task keeps its thread just because it is always ready.
inline bool should_yield(int cost = cost_of_wait) noexcept {
  return (this_thread.budget -= cost) < 0 && this_thread.home->checkpoint();
}

}  // namespace weft::detail
