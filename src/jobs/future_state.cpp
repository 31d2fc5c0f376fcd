#include <chrono>
#include <future>
#include <stdexcept>
#include <string>
#include <utility>

#include <weft/coro/detail/futex.hpp>
#include <weft/coro/detail/join.hpp>
#include <weft/coro/detail/trampoline.hpp>
#include <weft/coro/errors.hpp>
#include <weft/detail/future_state.hpp>

#include "jobs/job_host.hpp"
#include "log/reporter.hpp"
#include "platform/process_exit.hpp"
#include "runtime/blocking.hpp"
#include "runtime/worker_context.hpp"

namespace weft::detail {
namespace {

future_state& require_state(future_state* state) {
  if (state == nullptr) throw_empty_future();
  return *state;
}

}  // namespace

void require_not_own(const future_state& state, const char* call) {
  if (state.is_callers_own()) {
    throw std::logic_error("weft: " + std::string(call) +
                           " would wait for ever: the caller is part of that very job.");
  }
}

void require_thread_for(const future_state& state) {
  require_free_thread(state.runs_on(), &state);
  require_free_thread(state.runs_in(), &state);
}

wait_source source_of(const future_state& state) noexcept {
  const scheduler* const runner = state.runs_on();
  if (runner == nullptr) return wait_source::outside_event;
  return context_in(runner) != nullptr ? wait_source::inside : wait_source::outside_work;
}

void future_state::retain() noexcept {
  references_.fetch_add(1, std::memory_order_relaxed);  // The caller holds one already.
}

bool future_state::drop_reference() noexcept {
  // Acquire and acq_rel pair with the other owners' releases: their use is over before we delete.
  return references_.load(std::memory_order_acquire) == 1 ||
         references_.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

void future_state::release() noexcept {
  if (drop_reference()) delete this;
}

void future_state::release_handle() noexcept {
  static constinit thread_local trampoline deletions;
  if (!drop_reference()) return;
  deletions.run(*this, [](work& self) noexcept { delete static_cast<future_state*>(&self); });
}

void future_state::open_future() noexcept {
  // Relaxed: not shared yet.
  references_.store(2, std::memory_order_relaxed);
  status_.store(has_future, std::memory_order_relaxed);
}

void future_state::close_future() noexcept {
  // Of this and publish(), the later one reports.
  if (is_ready() || (status_.fetch_and(~has_future, std::memory_order_acq_rel) & ready) != 0) {
    report_if_unseen();
  }
  release_handle();
}

void future_state::publish() noexcept {
  const bool cancelled = outcome_ == outcome::cancelled || (error_ && is_cancellation(error_));
  const std::uint32_t before = set_as_owner(cancelled ? ready | ended_cancelled : ready);
  if ((before & sleeper) != 0) futex_wake_all(&status_);
  if ((before & has_future) == 0) report_if_unseen();
  if ((before & watched) != 0) watcher_->future_ready();
}

void future_state::report_if_unseen() noexcept {
  if (outcome_ != outcome::error || (set(taken) & taken) != 0) return;
  if (must_be_seen(error_)) report(error_);
}

void future_state::report(std::exception_ptr error) noexcept {
  reporter::without_executor().report(std::move(error));
}

std::uint32_t future_state::announce(std::uint32_t bits) noexcept {
  const std::uint32_t before = set(bits);
  if ((before & sleeper) != 0) futex_wake_all(&status_);
  return before;
}

bool future_state::block_until(std::uint32_t bits, time_point deadline,
                               const std::stop_token& stop) noexcept {
  const std::stop_callback wake(stop, [this] {
    // The change makes a sleep that is about to begin fail.
    status_.fetch_add(one_stop, std::memory_order_acq_rel);
    futex_wake_all(&status_);
  });
  for (;;) {
    const std::uint32_t status = set(sleeper) | sleeper;
    if ((status & bits) != 0) return true;
    if (stop.stop_requested() || std::chrono::steady_clock::now() >= deadline) return false;
    futex_wait(status_, status, deadline);
  }
}

bool future_state::wait_for(any_duration timeout, const char* call, const std::stop_token& stop) {
  if (!is_ready() && timeout.get().count() > 0 && !stop.stop_requested()) {
    require_not_own(*this, call);
    require_may_block(call, runs_on());
    require_may_block(call, runs_in());
    note_wait_for(runs_on());
    const time_point deadline = after(std::chrono::steady_clock::now(), timeout.get());
    const blocking_call blocked(call, deadline == time_point::max() ? runs_on() : nullptr, *this,
                                blocking_call::until::ready, stop);
    block_until(ready, deadline, stop);
  }
  hold_main_thread_during_exit();
  return is_ready();
}

bool future_state::watch(future_watcher& watcher) {
  if ((set(awaited) & awaited) != 0) {
    throw std::logic_error(
        "weft: this future is awaited already. It has one result, for one task.");
  }
  watcher_ = &watcher;
  return (set(watched) & ready) == 0;
}

bool future_state::unwatch() noexcept {
  std::uint32_t bits = status_.load(std::memory_order_acquire);
  while ((bits & ready) == 0) {
    if (status_.compare_exchange_weak(bits, bits & ~(watched | awaited),
                                      std::memory_order_acq_rel)) {
      return true;
    }
  }
  return false;
}

status future_state::take_status() noexcept {
  if ((set(taken) & taken) != 0) {
    return status::of(
        [] { return std::logic_error("weft: the result of this future was taken already."); });
  }
  // Moved out, so that the exception dies with its handler and not on the job's thread.
  return status_with(std::exchange(error_, nullptr));
}

status future_state::share_status() noexcept {
  if (!is_taken()) set(taken);
  return status_with(error_);
}

status future_state::status_with(std::exception_ptr error) const noexcept {
  switch (outcome_) {
    case outcome::value:
      break;
    case outcome::error:
      return status(std::move(error));
    case outcome::cancelled:
      return status::cancelled();
    case outcome::rejected:
      return status::of([] {
        return rejected_error(
            "weft: the job was dropped before it ran: its pool was full or shut down");
      });
    case outcome::abandoned:
      return status::of([] { return std::future_error(std::future_errc::broken_promise); });
  }
  return {};
}

void* future_state::take() {
  take_status().throw_if_failed();
  return result();
}

readiness_wait::readiness_wait(future_state& state, if_stopped policy) noexcept
    : wait(source_of(state), policy), state_(state) {
  state_.retain();
}

const char* readiness_wait::waits_for() const noexcept {
  return state_.runs_on() != nullptr ? "job" : "promise";
}

bool readiness_wait::start() {
  require_not_own(state_, "co_await");
  if (!is_stopping() && selection() == nullptr && !state_.is_part_of_caller()) {
    require_thread_for(state_);
  }
  note_wait_for(state_.runs_on());
  return state_.watch(*this);
}

void readiness_wait::abort(stop_batch& /*stops*/) noexcept {
  if (state_.unwatch()) complete_cancelled();
}

ready_wait::ready_wait(future_state* state)
    : readiness_wait(require_state(state), if_stopped::fail_at_once) {}

void future_wait::abort(stop_batch& stops) noexcept { state_.cancel(stops); }

void future_wait::future_ready() noexcept {
  const auto resume = [](work& self) noexcept {
    static_cast<future_wait&>(self).foreign_.resume();
  };
  if (!foreign_) {
    complete();
  } else if (this_thread.home == nullptr) {
    static constinit thread_local trampoline resumptions;
    resumptions.run(*this, resume);
  } else {
    // Not from inside the task or the worker's bookkeeping that completed the future.
    run = resume;
    this_thread.home->post(*this);
  }
}

status future_wait::settle() noexcept {
  static_cast<void>(wait::settle());  // A stop went to the job, whose outcome stands.
  return state_.take_status();
}

void throw_empty_future() {
  throw std::logic_error("weft: this future is empty: it was moved from, or never given a job.");
}

}  // namespace weft::detail
