#pragma once

#include <coroutine>
#include <cstdint>
#include <source_location>
#include <span>
#include <utility>

#include <weft/coro/detail/awaiter.hpp>
#include <weft/coro/detail/frame.hpp>
#include <weft/coro/detail/status.hpp>
#include <weft/coro/detail/wait_state.hpp>

namespace weft::detail {

class future_state;
class lock_waiter;
class queued_wait;
class select_wait;
class wait;

/// What a wait depends on, if the task dump can follow that. At most one is set.
struct wait_target {
  const lock_waiter* lock = nullptr;
  const future_state* future = nullptr;
  std::span<wait* const> arms{};
};

/// The awaiter base of every real wait: a sleep, a lock, a future, an I/O operation. It brings
/// cancellation, taking turns, the return home and a line in the task dump. A wait belongs either
/// to a task or, as an *arm*, to a `select_wait`.
///
/// A derived class implements `start` and `abort`, arranges for one call of `complete` or
/// `complete_cancelled`, and calls `settle` first thing in `await_resume`.
class wait : public stop_listener, public native_awaiter {
 public:
  /// What to do in a task that was asked to stop before it came to wait.
  enum class if_stopped : std::uint8_t { fail_at_once, start_and_abort };

  /// Always false, so that a wait that is ready goes through `suspend` like any other.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): the language calls it.
  [[nodiscard]] bool await_ready() const noexcept { return false; }

  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> task,
                     std::source_location where = std::source_location::current()) {
    return suspend(frame_of(task), where);
  }

  /// Leaves the stop tree, and says whether the wait was cancelled.
  status settle() noexcept {
    if (since_ != unregistered) unregister();
    return cancelled_ ? status::cancelled() : status();
  }

  /// These end the wait, from any thread. It may be gone when they return. A caller that holds a
  /// lock passes `stops`, which then drops the other arms of a `select`.
  void complete() noexcept;
  void complete(stop_batch& stops) noexcept;
  void complete_cancelled() noexcept;

  /// For a signaller that has something to give. False if a stop or another arm came first.
  [[nodiscard]] bool try_claim() noexcept { return is_arm_ ? try_claim_arm() : state_.try_claim(); }
  [[nodiscard]] bool is_stopping() const noexcept { return state_.is_stopping(); }

  /// For the task dump and the trace: "mutex", "sleep", "read".
  [[nodiscard]] virtual const char* waits_for() const noexcept = 0;
  [[nodiscard]] bool is_blocked() const noexcept { return state_.is_blocked(); }
  /// Of a wait that has been seen blocked.
  [[nodiscard]] virtual wait_target target() const noexcept { return {}; }
  [[nodiscard]] frame& task() const noexcept { return *task_; }
  /// By its executor's clock: the coarse one, unless tracing was on.
  [[nodiscard]] time_point since() const noexcept { return since_; }
  /// Null unless it is an arm.
  [[nodiscard]] select_wait* selection() const noexcept { return is_arm_ ? select_ : nullptr; }

  /// `stop_batch::claim` on a started wait aborts that wait alone.
  bool claim_stop() noexcept final { return state_.request_stop(); }

 protected:
  explicit wait(wait_source source = wait_source::inside,
                if_stopped policy = if_stopped::fail_at_once) noexcept
      : stop_listener(link_kind::wait), source_(source), policy_(policy) {}
  ~wait() = default;

  /// Does the operation if it need not wait. Nothing else knows the wait yet.
  virtual bool try_now() { return false; }
  /// Hands the wait to whatever will complete it. False if it is over already. It may throw only
  /// while nothing else knows the wait.
  virtual bool start() = 0;
  /// Hurries the wait to its end. Called at most once, after `start`, on any thread and with no
  /// lock held. It may race with completion, but the caller keeps the wait alive.
  virtual void abort(stop_batch& stops) noexcept = 0;
  [[nodiscard]] virtual queued_wait* as_queued() noexcept { return nullptr; }

  /// Whether it competes in a `select` or a `when_any`. Then `try_now` must really try: a ready
  /// rival would always win against a wait that left it to the next poll.
  [[nodiscard]] bool has_rivals() const noexcept { return is_arm_ || this_thread.starting_arm; }

  /// Of a wait that has suspended.
  void unregister() noexcept;
  /// `complete` for a thread of the task's home executor that has nothing else on its stack.
  void complete_and_run() noexcept;

 private:
  friend select_wait;

  static constexpr time_point unregistered = time_point::min();

  bool suspend(frame& task, std::source_location where);
  bool register_and_start(frame& task, std::source_location where);
  bool try_claim_arm() noexcept;
  void deliver_stop(stop_batch& batch) noexcept final;
  void resume(stop_batch& stops) noexcept;

  // Four bytes, which fill up the base.
  wait_state<> state_;
  wait_source source_ : 2;
  if_stopped policy_ : 1;
  bool cancelled_ = false;
  bool is_arm_ = false;
  union {
    frame* task_ = nullptr;
    select_wait* select_;
  };
  time_point since_ = unregistered;
};

/// Marks a wait that can be an arm of `select`: one that is aborted has had no effect.
struct selectable {};

/// The result of a call such as `mutex::lock`: a movable description, from which `co_await` builds
/// the immovable `Awaiter`.
template <class Awaiter, class Argument>
class [[nodiscard("weft: nothing happens until you co_await it")]] operation {
 public:
  explicit operation(Argument argument) noexcept : argument_(std::move(argument)) {}
  Awaiter operator co_await() const { return Awaiter(argument_); }

 private:
  Argument argument_;
};

}  // namespace weft::detail
