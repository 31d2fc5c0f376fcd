#include "runtime/driver.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <weft/coro/detail/futex.hpp>
#include <weft/coro/detail/tracer.hpp>

#include "platform/wake_descriptor.hpp"
#include "runtime/worker_context.hpp"

namespace weft::detail {

void driver::poll(time_point now) noexcept {
  // The caller may be in a task. The stop callbacks of a timeout are no part of that.
  stop_node* const node = std::exchange(this_thread.node, nullptr);
  stop_node* const scope = std::exchange(this_thread.scope, nullptr);
  // I/O first: an operation that has succeeded should win against its timeout.
  if (poller* const source = io()) source->poll();
  timers_.expire(now);
  this_thread.node = node;
  this_thread.scope = scope;
}

void driver::poll_for_owner(time_point now) noexcept {
  if (poller* const source = io()) source->poll_for_owner();
  timers_.expire(now);
}

bool driver::has_io_to_take_over() const noexcept {
  return !is_exclusive(threads_) && io_in_flight() > 0;
}

void driver::on_earlier_deadline() noexcept {
  if (watchdog_ != nullptr) watchdog_->unpark();
  if (!is_current_thread()) unpark();
}

void driver::park(time_point limit) noexcept {
  park_until(std::min(timers_.next_deadline(), limit));
  if (timers_.earliest() != time_point::max()) timers_.expire(std::chrono::steady_clock::now());
}

void driver::park_until(time_point deadline) noexcept {
  const trace_slice slice(trace_slice::parked{});
  poller* const source = io();
  if (source == nullptr) {
    if (state_.begin(park_state<>::on_futex)) {
      futex_wait(state_.word(), park_state<>::on_futex, deadline);
    }
  } else if (state_.begin(park_state<>::on_poller)) {
    source->wait(deadline);
  }
  // Whoever left the token may want a poll. The next `wait` is one, and so is the next `poll`.
  state_.end();
}

void driver::sleep_on(wake_descriptor& watched) noexcept {
  outside_ = &watched;
  park_outside();
}

void driver::park_outside() noexcept {
  is_parked_outside_ = true;
  // In this order: a wake-up that the reset wipes out has left a token.
  outside_->reset(timers_.next_deadline());
  if (!state_.begin(park_state<>::outside)) outside_->signal();
}

void driver::end_outside_park() noexcept {
  is_parked_outside_ = false;
  if (state_.end() == park_state<>::outside) outside_->signal();  // Otherwise `unpark` has.
}

void driver::unpark() noexcept {
  const std::uint32_t before = state_.notify();
  if (before == park_state<>::on_futex) futex_wake_one(&state_.word());
  if (before == park_state<>::on_poller) io()->wake();
  if (before == park_state<>::outside) outside_->signal();
}

poller& driver::ensure_poller(poller_factory make) {
  if (poller* const source = io()) return *source;
  const lock_guard lock(creation_lock_);
  if (owned_poller_ == nullptr) {
    std::unique_ptr<poller> made = make(*this);
    if (outside_ != nullptr) outside_->add(made->event_descriptor());
    owned_poller_ = std::move(made);
    poller_.store(owned_poller_.get(), std::memory_order_release);  // Pairs with io().
    if (!is_current_thread()) unpark();                             // It sleeps on the futex.
  }
  return *owned_poller_;
}

std::int64_t driver::io_in_flight() const noexcept {
  const poller* const source = io();
  return source != nullptr ? source->in_flight() : 0;
}

bool driver::is_current_thread() const noexcept {
  return current_context != nullptr && current_context->own_driver == this && !is_parked_outside_;
}

poller& current_poller(poller_factory make) {
  scheduler_base& home = current_context->owner;
  try {
    return home.task_driver().ensure_poller(make);
  } catch (...) {
    poller* const other = home.any_poller();
    if (other == nullptr) throw;
    return *other;
  }
}

void log_io_warning(std::string_view message, std::string_view cause) noexcept {
  current_context->owner.log().warn(topic::io, message, ": ", cause);
}

void report_io_error(const std::exception_ptr& error) noexcept {
  if (this_thread.home != nullptr) {
    this_thread.home->report(error);
  } else {
    reporter::without_executor().report(error);
  }
}

}  // namespace weft::detail
