#pragma once

// src/timers: the timer wheel, and the lock that lets any thread use it. It orders deadlines and
// knows nothing of what a timer does when it expires.

#include <atomic>
#include <concepts>
#include <cstdint>
#include <functional>

#include <weft/coro/detail/futex_mutex.hpp>

#include "timers/timer_wheel.hpp"

namespace weft::detail {

/// The thread that expires the timers of a `timer_queue`.
class timer_owner {
 public:
  /// Any thread, under the queue's lock: follows the seq_cst store that makes a timer the earliest.
  /// Whoever sleeps until the previous deadline must be woken.
  virtual void on_earlier_deadline() noexcept = 0;

 protected:
  ~timer_owner() = default;
};

/// A timer wheel that any thread may use, and that wakes its owner when its sleep must end sooner.
class timer_queue final : public timer_service {
 public:
  /// `expire` lets go of the lock after it has moved or expired this many timers.
  static constexpr int steps_per_hold = 64;

  explicit timer_queue(timer_owner& owner) noexcept : owner_(owner) {}

  void arm(timer& entry) noexcept override {
    arm_if(entry, [] { return true; });
  }
  bool disarm(timer& entry) noexcept override;

  /// Arms `entry` if `allowed()`, which runs under the lock.
  template <std::predicate Allowed>
  bool arm_if(timer& entry, Allowed allowed) noexcept {
    const brief_lock_guard lock(lock_);
    if (!allowed()) return false;
    insert(entry);
    return true;
  }

  /// Removes each timer for which `take`, under the lock, returns true.
  template <std::predicate<timer&> Take>
  void remove_if(Take take) noexcept {
    const lock_guard lock(lock_);
    if (size() == 0) return;
    wheel_.for_each([&](timer& entry) {
      if (take(entry)) remove(entry);
    });
  }

  /// Visits the timers in steps, under the lock, so `visit` must not throw. For one caller at a
  /// time.
  void for_each(const std::function<void(const timer&)>& visit) noexcept;

  /// Expires timers that are due at `now`; a bounded number, so that the caller stays responsive.
  void expire(time_point now) noexcept;

  /// How long the owner may sleep.
  time_point next_deadline() noexcept;

  /// No timer is due before this.
  [[nodiscard]] time_point earliest() const noexcept {
    return earliest_.load(std::memory_order_seq_cst);  // Pairs with insert(); see watchdog_state.
  }
  /// Relaxed: it is written under the lock, and read without it only as a hint.
  [[nodiscard]] std::int64_t size() const noexcept { return size_.load(std::memory_order_relaxed); }

 private:
  void insert(timer& entry) noexcept;
  bool remove(timer& entry) noexcept;
  time_point refresh_earliest() noexcept;
  void count(std::int64_t change) noexcept {
    size_.store(size() + change, std::memory_order_relaxed);
  }

  timer_owner& owner_;
  futex_mutex lock_;
  std::atomic<time_point> earliest_{time_point::max()};
  std::atomic<std::int64_t> size_{0};
  timer_wheel wheel_;
};

}  // namespace weft::detail
