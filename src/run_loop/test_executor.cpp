#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/test_executor.hpp>

#include "executor/registry.hpp"
#include "introspection/task_snapshot.hpp"
#include "platform/process_exit.hpp"
#include "run_loop/deadlock_watch.hpp"
#include "run_loop/loop_core.hpp"
#include "run_loop/shuffler.hpp"
#include "runtime/blocking.hpp"
#include "runtime/manual_registration.hpp"

namespace weft {
namespace detail {
namespace {

using std::chrono::nanoseconds;
using std::chrono::steady_clock;

/// The least real time that work elsewhere gets before a virtual deadline may pass.
constexpr nanoseconds least_real_wait = std::chrono::seconds(1);
/// How long the destructor waits for another thread before it declares a deadlock.
constexpr nanoseconds last_real_wait = std::chrono::seconds(2);

class test_core final : public loop_core {
 public:
  explicit test_core(test_executor_options options)
      : loop_core({.name = std::move(options.name), .on_error = std::move(options.on_error)},
                  polled_by::any_callers),
        shuffles_(options.seed.value_or(0)) {
    if (options.seed.has_value()) shuffler_.emplace(*options.seed);
    registry::add(*this);
  }

  // Relaxed: one thread moves the clock, and nothing is published through it.
  [[nodiscard]] time_point now() const noexcept override {
    return now_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] time_point coarse_now() const noexcept override { return now(); }
  void set_clock(time_point time) noexcept {
    now_.store(std::max(time, now()), std::memory_order_relaxed);
  }

  void count_wait(wait_source source, int change) noexcept override {
    // Relaxed: a count only falls to zero on our thread, or before a post that wakes it.
    waits_[static_cast<std::size_t>(source)].fetch_add(change, std::memory_order_relaxed);
  }

  void require_not_running(const char* call) const {
    if (is_thread_of(this)) {
      throw std::logic_error("weft: " + std::string(call) +
                             " was called from a task of that test_executor. Use co_await there.");
    }
    if (in_use_.load(std::memory_order_relaxed)) {
      throw std::logic_error("weft: " + std::string(call) +
                             " was called while another thread runs that test_executor. Run it "
                             "from one thread at a time.");
    }
    require_may_block(call, nullptr);
  }

  void advance_to(time_point target) {
    const run_guard own(*this);
    for (;;) {
      while (run_one()) {
      }
      const time_point next = driver_.timers().next_deadline();
      if (next > target || next == time_point::max()) break;
      set_clock(next);
    }
    set_clock(target);
  }

  /// Runs until `done()`. False when the clock reaches `limit`, and on a deadlock: one that leaves
  /// nothing to wait for, or one that `watch` finds.
  template <class Done>
  bool run_until(Done done, time_point limit = time_point::max(), deadlock_watch* watch = nullptr) {
    const run_guard own(*this);
    while (!done()) {
      if (run_one() || done()) continue;
      const time_point next = std::min(driver_.timers().next_deadline(), limit);
      if (next == time_point::max()) {
        if (!awaits(wait_source::outside_work) && !awaits(wait_source::outside_event)) return false;
        driver_.park_until(time_point::max());
      } else if (next <= now() || !wait_for_outside_work(next - now())) {
        if (now() >= limit || (watch != nullptr && watch->finds_deadlock())) return false;
        set_clock(next);
      }
    }
    return true;
  }

  bool for_each_queued(const job_visitor& visit) noexcept override {
    if (shuffler_.has_value()) shuffler_->for_each(only_new_jobs(visit));
    return loop_core::for_each_queued(visit);
  }

  bool await_termination(any_duration timeout) override {
    if (is_terminated()) return true;
    require_not_running("await_termination");
    return run_until([this] { return is_terminated(); }, detail::after(now(), timeout.get()));
  }

 private:
  /// The calling thread runs the executor for the life of this.
  class run_guard {
   public:
    explicit run_guard(test_core& core) noexcept : core_(core), context_(core.make_context()) {
      core_.in_use_.store(true, std::memory_order_relaxed);
      std::swap(this_thread.shuffles, core_.shuffles_);
    }
    ~run_guard() {
      std::swap(this_thread.shuffles, core_.shuffles_);
      core_.in_use_.store(false, std::memory_order_relaxed);
    }

   private:
    test_core& core_;
    worker_context context_;
    exit_watch exit_watch_;
  };

  [[nodiscard]] bool awaits(wait_source source) const noexcept {
    return waits_[static_cast<std::size_t>(source)].load(std::memory_order_relaxed) > 0;
  }

  /// True if something became ready before `timeout` of real time had passed.
  bool wait_for_outside_work(nanoseconds timeout) {
    const time_point give_up =
        detail::after(steady_clock::now(), std::max(timeout, least_real_wait));
    while (awaits(wait_source::outside_work) && !has_ready() && steady_clock::now() < give_up) {
      driver_.park_until(give_up);
    }
    return has_ready();
  }

  work* pick() override {
    work* const chosen = shuffler_.has_value() ? shuffler_->pick(ready_, forks_, tree_) : nullptr;
    return chosen != nullptr ? chosen : loop_core::pick();  // A shuffler may lack the memory.
  }

  [[nodiscard]] bool has_ready() const noexcept override {
    return loop_core::has_ready() || (shuffler_.has_value() && !shuffler_->empty());
  }

  void take_unstarted(work_list& jobs) noexcept override {
    if (shuffler_.has_value()) {
      shuffler_->take_new_jobs(ready_, jobs);
    } else {
      loop_core::take_unstarted(jobs);
    }
  }

  void join() noexcept override {
    while (!run_until([this] { return is_terminated() && !has_ready(); })) {
      // Another thread may be halfway through a wake-up or a cancel, which nothing here can see.
      const time_point give_up = steady_clock::now() + last_real_wait;
      while (!has_ready() && !is_terminated()) {
        if (steady_clock::now() >= give_up) {
          die("a test_executor was destroyed with shielded tasks that nothing wakes:\n" +
              dump_tasks_of(*this));
        }
        driver_.park_until(give_up);
      }
    }
  }

  std::atomic<time_point> now_{steady_clock::now()};
  std::atomic<bool> in_use_{false};  // Relaxed: it reports misuse, and guards nothing.
  std::array<std::atomic<int>, 3> waits_{};
  std::optional<shuffler> shuffler_;
  /// Its own, so that which arm wins does not depend on what the thread did before.
  std::uint64_t shuffles_;
  manual_registration manual_{*this};
};

test_core& as_test(executor_core& core) { return static_cast<test_core&>(core); }

time_point later_by(const executor& clock, any_duration amount) {
  not_negative(amount.get().count(), "the nanoseconds to move the clock by");
  return after(clock.now(), amount.get());
}

}  // namespace
}  // namespace detail

test_executor::test_executor(test_executor_options options)
    : executor(std::make_unique<detail::test_core>(std::move(options))) {}

void test_executor::require_not_running(const char* call) const {
  detail::as_test(core()).require_not_running(call);
}

void test_executor::run_until_idle() {
  require_not_running("run_until_idle");
  detail::as_test(core()).advance_to(now());
}

void test_executor::advance(any_duration amount) {
  require_not_running("advance");
  detail::as_test(core()).advance_to(detail::later_by(*this, amount));
}

void test_executor::jump(any_duration amount) {
  auto& self = detail::as_test(core());
  const time_point target = detail::later_by(*this, amount);
  if (detail::is_thread_of(&self)) {
    self.set_clock(target);
    return;
  }
  require_not_running("jump");
  self.advance_to(now());  // What was just spawned starts its sleeps before the jump.
  self.set_clock(target);
  self.advance_to(now());
}

void test_executor::run_until_ready(detail::future_state& awaited) {
  auto& self = detail::as_test(core());
  const auto is_ready = [&] { return awaited.is_ready(); };
  detail::deadlock_watch watch(self, awaited);
  if (self.run_until(is_ready, time_point::max(), &watch)) return;
  const std::string cause = watch.has_found() ? "the task depends on a cycle of waits"
                                              : "no task is ready and no timer is pending";
  const std::string tasks = detail::dump_tasks_of(self);
  {
    detail::stop_batch stops;
    awaited.cancel(stops);
  }
  // Its locals must go before the caller's do.
  self.run_until(is_ready, time_point::max(), &watch);
  throw deadlock_error("weft: deadlock: " + cause + ".\n" + tasks);
}

}  // namespace weft
