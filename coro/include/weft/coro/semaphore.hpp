#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include <weft/coro/detail/wait_queue.hpp>

namespace weft {

/// A count of permits for tasks on any executors. Waiters are served in the order they came, and
/// a woken one may destroy the semaphore once no guard is left.
class semaphore {
  class acquire_wait;

 public:
  /// One permit, given back when the guard is destroyed. It may move between tasks and threads.
  class [[nodiscard("weft: the permit is given back as soon as the guard dies")]] guard {
   public:
    guard() noexcept = default;
    guard(guard&& other) noexcept : owner_(std::exchange(other.owner_, nullptr)) {}
    guard& operator=(guard&& other) noexcept;
    ~guard() { release(); }

    /// Gives the permit back now, if it holds one.
    void release() noexcept;
    explicit operator bool() const noexcept { return owner_ != nullptr; }

   private:
    friend semaphore;
    explicit guard(semaphore& owner) noexcept : owner_(&owner) {}

    semaphore* owner_ = nullptr;
  };

  /// Throws `std::invalid_argument` if `permits` is negative.
  explicit semaphore(std::int64_t permits);

  /// Waits for a permit and returns a `guard`.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: throws `cancelled_error`, and no permit is taken.
  detail::operation<acquire_wait, semaphore*> acquire() noexcept {
    return detail::operation<acquire_wait, semaphore*>(this);
  }

  /// A guard that is false if no permit is free.
  guard try_acquire() noexcept;

  /// Raises the number of permits for good. Throws `std::invalid_argument` if `count` is negative
  /// or the number would overflow.
  void add_permits(std::int64_t count);

  /// The permits that are free at this moment.
  [[nodiscard]] std::int64_t available() const noexcept;

 private:
  class acquire_wait final : public detail::queued_wait {
   public:
    explicit acquire_wait(semaphore* owner) noexcept : queued_wait(owner->queue_), owner_(*owner) {}

    guard await_resume() {
      settle().throw_if_failed();
      return take();
    }
    guard take() noexcept { return guard(owner_); }
    [[nodiscard]] const char* waits_for() const noexcept override { return "semaphore"; }

   private:
    bool try_locked(detail::wake_list& /*woken*/) final { return owner_.take(); }

    semaphore& owner_;
  };

  bool take() noexcept;
  void give(std::int64_t count) noexcept;

  std::int64_t permits_;  // Guarded by `queue_`. Zero while a task waits.
  std::int64_t total_;    // Guarded by `queue_`. Free or held.
  mutable detail::wait_queue queue_;
};

}  // namespace weft
