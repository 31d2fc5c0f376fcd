#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include <weft/detail/poller.hpp>

#include "runtime/park_state.hpp"
#include "runtime/watchdog_state.hpp"
#include "timers/timer_queue.hpp"

namespace weft::detail {

class wake_descriptor;

/// What one thread sleeps on: its timers, its I/O once it has any, and wake-ups from others.
class driver final : public poller_host, private timer_owner {
 public:
  /// `watchdog` wakes the thread that calls `poll_for_owner`, if there is one.
  explicit driver(polled_by threads, watchdog_state<>* watchdog = nullptr) noexcept
      : threads_(threads), watchdog_(watchdog) {}

  [[nodiscard]] timer_queue& timers() noexcept { return timers_; }

  // The owner's side.

  /// Expires timers and completes I/O, without blocking.
  void poll(time_point now) noexcept;
  /// Sleeps until the next timer, I/O, `unpark` or `limit`, and then serves what is due.
  void park(time_point limit = time_point::max()) noexcept;
  /// Sleeps until `deadline`, I/O or `unpark`, and leaves the timers alone.
  void park_until(time_point deadline) noexcept;

  // For an owner that sleeps in another event loop, and calls only `poll` here.

  /// Before the driver is shared. It is then parked outside.
  void sleep_on(wake_descriptor& watched) noexcept;
  /// From now on the descriptor is readable only for a due timer, I/O or `unpark`, and no thread
  /// counts as the owner.
  void park_outside() noexcept;
  /// Undoes that, and leaves the descriptor readable. A `poll` must follow.
  void end_outside_park() noexcept;

  // Any thread.

  void unpark() noexcept override;
  /// Like `poll`, for an owner that is stuck.
  void poll_for_owner(time_point now) noexcept;
  [[nodiscard]] bool has_io_to_take_over() const noexcept;
  poller& ensure_poller(poller_factory make);
  [[nodiscard]] std::int64_t io_in_flight() const noexcept;

  [[nodiscard]] bool is_current_thread() const noexcept override;
  [[nodiscard]] polled_by threads() const noexcept override { return threads_; }
  /// Null until there is I/O.
  [[nodiscard]] poller* io() const noexcept {
    return poller_.load(std::memory_order_acquire);  // Pairs with ensure_poller().
  }

 private:
  void on_earlier_deadline() noexcept override;

  polled_by threads_;
  watchdog_state<>* watchdog_;
  park_state<> state_;
  bool is_parked_outside_ = false;  // Only for a thread whose context has this driver.
  wake_descriptor* outside_ = nullptr;
  futex_mutex creation_lock_;
  std::atomic<poller*> poller_{nullptr};
  std::unique_ptr<poller> owned_poller_;
  timer_queue timers_{*this};
};

}  // namespace weft::detail
