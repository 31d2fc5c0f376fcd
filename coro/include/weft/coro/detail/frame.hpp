#pragma once

// How tasks run.
//
//   F1. An awaited or forked task runs as a nested call. It writes its result into its awaiter and
//       frees its own frame, so the common case needs no atomic and no second call.
//   F2. A task that really suspends sets `this_thread.suspended`. Each caller below it on the stack
//       sees that, suspends on its `join` and returns, until the thread is back in its executor.
//   F3. A suspended task is only ever resumed by `drive`, at the bottom of a stack. When it ends,
//       `drive` tells its join. Its parameters are gone by then.
//   F4. Past a stack limit a task is not nested but queued, and the stack unwinds as in F2. Nothing
//       relies on tail calls.

#include <coroutine>
#include <source_location>

#include <weft/coro/detail/thread_state.hpp>
#include <weft/coro/detail/work.hpp>

namespace weft::detail {

class join;

/// The part of a task's promise that does not depend on its result type. Little is set until it is
/// needed.
struct frame : work {
  frame() noexcept { run = nullptr; }

  [[nodiscard]] std::coroutine_handle<> handle() noexcept {
    return std::coroutine_handle<frame>::from_promise(*this);
  }

  /// Of a task that has not started: whether it awaits work that has, such as a future's job. It
  /// then starts even in a cancelled fork or race, to stop and join that work. Until it is queued,
  /// a task has no other use for `run`.
  [[nodiscard]] bool must_start() const noexcept { return run != nullptr; }
  void set_must_start() noexcept;
  /// Frees a task that has not started, and with it the tasks that it holds.
  void discard() noexcept;

  /// Saves the thread's context before a real suspension.
  void save(std::source_location where) noexcept;
  /// Makes the task ready on its home executor. It may be gone when this returns.
  void post_home() noexcept;
  /// The same for a task whose wait has ended.
  void wake() noexcept;
  /// The same for the running task, as it yields.
  void requeue() noexcept;

  // Set as it starts.
  join* parent;
  void* result;

  // Set while it is suspended or queued.
  scheduler* home;  // Null for a fork that has not started.
  stop_node* node;

  /// Where it last suspended. Until then it only names the coroutine.
  union {
    std::source_location site;
  };
};

/// Runs `task` in `task.node`, then every awaiter that its end releases on this executor (F3).
void drive(frame& task) noexcept;

/// The `work::run` of a frame.
void run_frame(work& item) noexcept;

}  // namespace weft::detail
