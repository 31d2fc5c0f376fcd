#pragma once

#include <cstdint>
#include <utility>

#include <weft/coro/detail/wait_queue.hpp>

namespace weft {

/// A lock that one task holds alone or many share, on any executors, also across `co_await`.
///
/// Waiters get it in the order they came, and readers that stand next to each other get it
/// together, so nobody starves. A reader therefore waits behind a waiting writer, and a task that
/// takes a second share may deadlock. The last holder may destroy it.
class shared_mutex {
  enum class access : bool { shared, exclusive };

  template <access Access>
  class lock_wait;

  template <access Access>
  class [[nodiscard("weft: the mutex is unlocked as soon as the guard dies")]] basic_guard {
   public:
    basic_guard() noexcept = default;
    basic_guard(basic_guard&& other) noexcept : owner_(std::exchange(other.owner_, nullptr)) {}
    basic_guard& operator=(basic_guard&& other) noexcept {
      basic_guard taken(std::move(other));
      std::swap(owner_, taken.owner_);
      return *this;
    }
    ~basic_guard() { unlock(); }

    /// Unlocks now, if it holds the lock.
    void unlock() noexcept {
      if (shared_mutex* const owner = std::exchange(owner_, nullptr)) owner->leave();
    }
    explicit operator bool() const noexcept { return owner_ != nullptr; }

   private:
    friend shared_mutex;
    explicit basic_guard(shared_mutex& owner) noexcept : owner_(&owner) {}

    shared_mutex* owner_ = nullptr;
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
  detail::operation<lock_wait<access::exclusive>, shared_mutex*> lock() noexcept {
    return detail::operation<lock_wait<access::exclusive>, shared_mutex*>(this);
  }

  /// Waits for the writers that came first, and returns a `shared_guard`.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: throws `cancelled_error`, without the lock.
  detail::operation<lock_wait<access::shared>, shared_mutex*> lock_shared() noexcept {
    return detail::operation<lock_wait<access::shared>, shared_mutex*>(this);
  }

  /// These return a guard that is false if the call above would wait.
  guard try_lock() noexcept;
  shared_guard try_lock_shared() noexcept;

 private:
  class waiter : public detail::queued_wait {
   public:
    [[nodiscard]] access wanted() const noexcept { return wanted_; }
    [[nodiscard]] const char* waits_for() const noexcept final;

   protected:
    waiter(shared_mutex& owner, access wanted) noexcept
        : queued_wait(owner.queue_), owner_(owner), wanted_(wanted) {}
    ~waiter() = default;

    shared_mutex& owner_;

   private:
    bool try_locked(detail::wake_list& /*woken*/) final { return owner_.try_enter(wanted_); }
    void left_queue(detail::wake_list& woken) noexcept final { owner_.admit_waiters(woken); }

    access wanted_;
  };

  template <access Access>
  class lock_wait final : public waiter {
   public:
    explicit lock_wait(shared_mutex* owner) noexcept : waiter(*owner, Access) {}

    basic_guard<Access> await_resume() {
      settle().throw_if_failed();
      return take();
    }
    basic_guard<Access> take() noexcept { return basic_guard<Access>(owner_); }
  };

  void leave() noexcept;

  // Under the lock of `queue_`.
  [[nodiscard]] bool has_room_for(access wanted) const noexcept;
  void enter(access wanted) noexcept;
  bool try_enter(access wanted) noexcept;
  void admit_waiters(detail::wake_list& woken) noexcept;

  // Guarded by `queue_`, which is last so that its destructor waits for an abort to leave.
  std::int64_t holders_ = 0;
  access held_as_ = access::shared;
  detail::wait_queue queue_{detail::waiters::differ};
};

}  // namespace weft
