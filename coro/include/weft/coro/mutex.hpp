#pragma once

#include <weft/coro/detail/lock_core.hpp>
#include <weft/coro/semaphore.hpp>

namespace weft {

/// A lock for tasks on any executors, which may be held across `co_await`. It is not recursive.
/// Waiters get it in the order they came, and the last holder may destroy it.
class mutex {
  static constexpr detail::lock_access alone = detail::lock_access::exclusive;

 public:
  /// Holds the lock until it is destroyed. It may move between tasks and threads.
  class [[nodiscard("weft: the mutex is unlocked as soon as the guard dies")]] guard {
   public:
    guard() noexcept = default;

    /// Unlocks now, if it holds the lock.
    void unlock() noexcept { held_.release(); }
    explicit operator bool() const noexcept { return static_cast<bool>(held_); }

   private:
    friend mutex;
    friend detail::lock_wait<guard, alone>;
    guard(detail::lock_core& lock, detail::lock_hold* hold) noexcept : held_(lock, hold) {}

    detail::held_lock held_;
  };

  /// Waits for the lock and returns a `guard`.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: throws `cancelled_error`, without the lock.
  detail::lock_operation<guard, alone> lock() noexcept {
    return detail::lock_operation<guard, alone>(&core_);
  }

  /// A guard that is false if the mutex is locked.
  guard try_lock() noexcept { return {core_, core_.try_take(alone)}; }

 private:
  detail::lock_core core_{detail::lock_core::kind::mutex};
};

}  // namespace weft
