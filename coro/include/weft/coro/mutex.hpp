#pragma once

#include <utility>

#include <weft/coro/semaphore.hpp>

namespace weft {

/// A lock for tasks on any executors, which may be held across `co_await`. It is not recursive.
/// Waiters get it in the order they came, and the last holder may destroy it.
class mutex {
  class lock_wait;

 public:
  /// Holds the lock until it is destroyed. It may move between tasks and threads.
  class [[nodiscard("weft: the mutex is unlocked as soon as the guard dies")]] guard {
   public:
    guard() noexcept = default;

    /// Unlocks now, if it holds the lock.
    void unlock() noexcept { permit_.release(); }
    explicit operator bool() const noexcept { return static_cast<bool>(permit_); }

   private:
    friend mutex;
    explicit guard(semaphore::guard permit) noexcept : permit_(std::move(permit)) {}

    semaphore::guard permit_;
  };

  /// Waits for the lock and returns a `guard`.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: throws `cancelled_error`, without the lock.
  detail::operation<lock_wait, semaphore*> lock() noexcept {
    return detail::operation<lock_wait, semaphore*>(&permit_);
  }

  /// A guard that is false if the mutex is locked.
  guard try_lock() noexcept { return guard(permit_.try_acquire()); }

 private:
  class lock_wait final : public semaphore::acquire_wait {
   public:
    explicit lock_wait(semaphore* permit) noexcept : acquire_wait(permit) {}

    guard await_resume() { return guard(acquire_wait::await_resume()); }
    guard take() noexcept { return guard(acquire_wait::take()); }
    [[nodiscard]] const char* waits_for() const noexcept override { return "mutex"; }
  };

  semaphore permit_{1};
};

}  // namespace weft
