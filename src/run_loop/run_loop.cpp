// The executor that lives in another event loop.
//
//   L1. One thread at a time runs it, and holds `run_lock_` for the outermost call.
//   L2. Between two polls its driver is *parked outside*: whatever would wake a sleeping thread
//       makes the descriptor readable instead.
//   L3. Any task may enter the other loop again, as a modal dialog does. So the descriptor is
//       readable all through a poll, which brings a nested poll. That one parks the driver as it
//       ends, though the task below it is still running.

#include <chrono>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include <weft/coro/detail/tracer.hpp>
#include <weft/run_loop.hpp>

#include "executor/registry.hpp"
#include "platform/process_exit.hpp"
#include "platform/wake_descriptor.hpp"
#include "run_loop/loop_core.hpp"
#include "runtime/blocking.hpp"
#include "runtime/manual_registration.hpp"

namespace weft {
namespace detail {
namespace {

/// Long beside a poll's system calls, and short beside a frame on a screen.
constexpr std::chrono::milliseconds poll_slice{1};

class run_loop_core final : public loop_core, private loop_runner {
 public:
  explicit run_loop_core(run_loop_options options)
      : loop_core({.name = std::move(options.name), .on_error = std::move(options.on_error)},
                  polled_by::any_callers) {
    driver_.sleep_on(descriptor_);
    lifecycle().on_thread_start();  // It stays behind in a fork, like the thread that runs it.
    registry::add(*this);
  }

  [[nodiscard]] int native_handle() const noexcept { return descriptor_.get(); }

  void poll() {
    bool has_terminated = false;
    {
      const turn own(*this);
      own.require("poll");
      // A pool's next poll may come from any of its threads.
      if (!own.is_nested()) {
        manual_.set_thread(is_pool_thread() ? std::thread::id() : std::this_thread::get_id());
      }
      run_slice(/*holds_thread=*/false);
      has_terminated = is_terminated();  // After the turn, another thread may free this.
    }
    if (has_terminated) hold_main_thread_during_exit();
  }

  void run() {
    if (is_thread_of(this)) {
      throw std::logic_error("weft: run_loop::run would wait for its own caller, a task of '" +
                             std::string(name()) + "'. Use co_await there, or poll().");
    }
    require_may_block("run_loop::run", nullptr);
    {
      const turn own(*this);
      own.require("run");
      run_to_end();
    }
    hold_main_thread_during_exit();
  }

  bool await_termination(any_duration timeout) override {
    if (is_thread_of(this) ||
        manual_registration::role_for(this) == manual_registration::role::none) {
      return loop_core::await_termination(timeout);
    }
    run_until([this] { return is_terminated(); }, detail::after(now(), timeout.get()));
    return is_terminated();
  }

  void post_fork(work& child) noexcept override {
    loop_core::post_fork(child);
    if (!driver_.is_current_thread()) driver_.unpark();  // L3.
  }

  bool checkpoint() noexcept override {
    this_thread.budget = budget_ - cost_of_wait;
    const bool others_wait = this_thread.budget < 0 && loop_core::checkpoint();
    withhold_budget();
    return others_wait || now() >= slice_end_;
  }

 private:
  /// The calling thread's right to run the loop (L1), if no other has it.
  class turn {
   public:
    explicit turn(run_loop_core& loop) noexcept
        : loop_(loop),
          alive_(loop),
          is_nested_(is_thread_of(&loop)),
          has_lock_(!is_nested_ && loop.run_lock_.try_lock()) {}
    turn(const turn&) = delete;
    turn& operator=(const turn&) = delete;
    ~turn() {
      if (has_lock_) loop_.run_lock_.unlock();
    }

    [[nodiscard]] bool is_nested() const noexcept { return is_nested_; }
    [[nodiscard]] bool is_granted() const noexcept { return is_nested_ || has_lock_; }
    void require(const char* call) const {
      if (is_granted()) return;
      throw std::logic_error("weft: run_loop::" + std::string(call) +
                             " was called while another thread runs '" + std::string(loop_.name()) +
                             "'. Run it from one thread at a time.");
    }

   private:
    run_loop_core& loop_;
    keep_alive_guard alive_;
    bool is_nested_;
    bool has_lock_;
  };

  /// A task runs without a budget, so each of its waits comes to `checkpoint` and reads the clock.
  /// It may take any time between two.
  void withhold_budget() noexcept { budget_ = std::exchange(this_thread.budget, 0); }

  work* pick() override {
    withhold_budget();
    return loop_core::pick();
  }

  void run_slice(bool holds_thread) noexcept {
    worker_context context = make_context();
    context.holds_thread = holds_thread;
    const exit_watch exits;
    // These belong to the task that a nested poll runs above.
    fork_queue::tree_ref outer_tree = std::move(tree_);
    const time_point outer_end = std::exchange(slice_end_, now() + poll_slice);

    do {
      if (lifecycle().is_halted()) sleep_until_process_ends();
      if (!driver_.is_current_thread()) {  // At first, and after a nested poll.
        driver_.end_outside_park();
        budget_ = 0;  // So `run_one` polls.
      }
      this_thread.budget = budget_;
    } while (run_one() && now() < slice_end_);
    driver_.park_outside();
    if (has_ready()) driver_.unpark();

    slice_end_ = outer_end;
    tree_ = std::move(outer_tree);
  }

  void run_slices_until(const std::function<bool()>& done, time_point limit,
                        bool holds_thread) noexcept {
    for (;;) {
      run_slice(holds_thread);
      if (done() || now() >= limit) return;
      const trace_slice slice(trace_slice::parked{});
      descriptor_.wait(limit);
    }
  }

  void run_to_end() noexcept {
    manual_.set_thread(std::this_thread::get_id());
    run_slices_until([this] { return is_terminated() && !has_ready(); }, time_point::max(),
                     /*holds_thread=*/true);
  }

  void run_until(const std::function<bool()>& done, time_point limit) noexcept override {
    if (lifecycle().is_halted()) return;  // The caller may be `exit` itself.
    const turn own(*this);
    if (own.is_granted()) run_slices_until(done, limit, /*holds_thread=*/!own.is_nested());
  }

  void wake() noexcept override { driver_.unpark(); }

  void join() noexcept override {
    const lock_guard lock(run_lock_);  // A thread in `run` leaves once the loop has terminated.
    run_to_end();
  }

  wake_descriptor descriptor_;
  futex_mutex run_lock_;
  time_point slice_end_;
  int budget_ = 0;
  manual_registration manual_{*this, *this};
};

run_loop_core& as_run_loop(executor_core& core) { return static_cast<run_loop_core&>(core); }

}  // namespace
}  // namespace detail

run_loop::run_loop(run_loop_options options)
    : executor(std::make_unique<detail::run_loop_core>(std::move(options))) {}

int run_loop::native_handle() const noexcept { return detail::as_run_loop(core()).native_handle(); }

void run_loop::poll() { detail::as_run_loop(core()).poll(); }

void run_loop::run() { detail::as_run_loop(core()).run(); }

}  // namespace weft
