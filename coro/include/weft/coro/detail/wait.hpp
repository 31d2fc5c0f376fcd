#pragma once

#include <coroutine>
#include <cstdint>
#include <source_location>

#include <weft/coro/detail/awaiter.hpp>
#include <weft/coro/detail/frame.hpp>
#include <weft/coro/detail/wait_state.hpp>

namespace weft::detail {

/// The awaiter base of every real wait: a sleep, a lock, a future, an I/O operation. It brings
/// cancellation, the return home and a line in the task dump.
///
/// A derived class implements `start` and `abort`, arranges for one call of `complete` or
/// `complete_cancelled`, and calls `finish` first thing in `await_resume`.
class wait : public stop_listener, public native_awaiter {
 public:
  /// What to do in a task that was asked to stop before it came to wait.
  enum class if_stopped : std::uint8_t { throw_at_once, start_and_abort };

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): the language calls it.
  [[nodiscard]] bool await_ready() const noexcept { return false; }

  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> task,
                     std::source_location where = std::source_location::current()) {
    return suspend(frame_of(task), where);
  }

  /// Ends the wait, from any thread. The wait may be gone when these return.
  void complete() noexcept;
  void complete_cancelled() noexcept;

  /// For a signaller that has something to give. False if a stop came first.
  [[nodiscard]] bool try_claim() noexcept { return state_.try_claim(); }
  [[nodiscard]] bool is_stopping() const noexcept { return state_.is_stopping(); }

  /// For the task dump: "mutex", "sleep", "read".
  [[nodiscard]] virtual const char* waits_for() const noexcept = 0;
  [[nodiscard]] frame& task() const noexcept { return *task_; }
  [[nodiscard]] time_point since() const noexcept { return since_; }

  /// `stop_batch::claim` on a started wait aborts that wait alone.
  bool claim_stop() noexcept final { return state_.request_stop(); }

 protected:
  explicit wait(wait_source source = wait_source::inside,
                if_stopped policy = if_stopped::throw_at_once) noexcept
      : stop_listener(link_kind::wait), source_(source), policy_(policy) {}
  ~wait() = default;

  /// Hands the wait to whatever will complete it. False if it is over already. It may throw only
  /// while nothing else knows the wait.
  virtual bool start() = 0;
  /// Hurries the wait to its end. Called at most once, after `start`, on any thread and with no
  /// lock held. It may race with completion, but the caller keeps the wait alive.
  virtual void abort(stop_batch& stops) noexcept = 0;

  /// Leaves the stop tree, and throws `cancelled_error` after `complete_cancelled`.
  void finish();
  void unregister() noexcept;
  /// `complete` for a thread of the task's home executor that has nothing else on its stack.
  void complete_and_run() noexcept;

  /// Whether `await_ready` may try to succeed without suspending.
  static bool may_skip() noexcept { return !stop_requested() && !should_yield(); }

 private:
  static constexpr time_point unregistered = time_point::min();

  bool suspend(frame& task, std::source_location where);
  void deliver_stop(stop_batch& batch) noexcept final;

  wait_state<> state_;
  wait_source source_;
  if_stopped policy_;
  bool cancelled_ = false;
  frame* task_ = nullptr;
  time_point since_ = unregistered;
};

}  // namespace weft::detail
