#pragma once

#include <weft/coro/detail/lock_core.hpp>

namespace weft {

/// A lock that one task holds alone or many share, on any executors, also across `co_await`.
///
/// Waiters get it in the order they came, and readers that stand next to each other get it
/// together, so nobody starves. A reader therefore waits behind a waiting writer, and a task that
/// takes a second share may deadlock. The last holder may destroy it.
class shared_mutex {
  using access = detail::lock_access;

  template <access Access>
  class [[nodiscard("weft: the mutex is unlocked as soon as the guard dies")]] basic_guard {
   public:
    basic_guard() noexcept = default;

    /// Unlocks now, if it holds the lock.
    void unlock() noexcept { held_.release(); }
    explicit operator bool() const noexcept { return static_cast<bool>(held_); }

   private:
    friend shared_mutex;
    friend detail::lock_wait<basic_guard, Access>;
    basic_guard(detail::lock_core& lock, detail::lock_hold* hold) noexcept : held_(lock, hold) {}

    detail::held_lock held_;
  };

 public:
  /// These hold the lock, alone or shared, until they are destroyed or `unlock()` is called. They
  /// may move between tasks and threads.
  using guard = basic_guard<access::exclusive>;
  using shared_guard = basic_guard<access::shared>;

  /// Waits until nobody else holds the lock, and returns a `guard`.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: throws `cancelled_error`, without the lock. Readers that it held up go ahead.
  detail::lock_operation<guard, access::exclusive> lock() noexcept {
    return detail::lock_operation<guard, access::exclusive>(&core_);
  }

  /// Waits for the writers that came first, and returns a `shared_guard`.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: throws `cancelled_error`, without the lock.
  detail::lock_operation<shared_guard, access::shared> lock_shared() noexcept {
    return detail::lock_operation<shared_guard, access::shared>(&core_);
  }

  /// These return a guard that is false if the call above would wait.
  guard try_lock() noexcept { return {core_, core_.try_take(access::exclusive)}; }
  shared_guard try_lock_shared() noexcept { return {core_, core_.try_take(access::shared)}; }

 private:
  detail::lock_core core_{detail::lock_core::kind::shared_mutex};
};

}  // namespace weft
