#pragma once

// The inside of a `mutex` and a `shared_mutex`, and how the task dump learns who holds one.
//
//   L1. A guard may move anywhere, so a lock does not know its holder. It knows the guard's
//       address, and the dump looks for the suspended frame in which that lies.
//   L2. What a `lock_hold` points to may be gone. It is compared and never followed.
//   L3. A lock may be destroyed while a task that it has woken is still in the stop tree. So the
//       dump reaches it only through a `lock_inspection`, for which the destructor waits.

#include <atomic>
#include <cstdint>
#include <utility>

#include <weft/coro/detail/wait_queue.hpp>

namespace weft::detail {

enum class lock_access : bool { shared, exclusive };

/// What a lock knows of one holder. Relaxed: nothing is reached through it (L2).
struct lock_hold {
  void set(const void* address, const job_state* taker) noexcept {
    guard.store(reinterpret_cast<std::uintptr_t>(address), std::memory_order_relaxed);
    job.store(taker, std::memory_order_relaxed);
  }

  /// The address of the guard, or of the woken task that is about to make it.
  std::atomic<std::uintptr_t> guard{0};
  /// The job that took the lock. Null once the guard has moved, since it may then outlive that job.
  std::atomic<const job_state*> job{nullptr};
};

class lock_waiter;

class lock_core : public wait_queue {
 public:
  enum class kind : bool { mutex, shared_mutex };

  explicit lock_core(kind of) noexcept
      : wait_queue(of == kind::mutex ? waiters::are_alike : waiters::differ), kind_(of) {}
  ~lock_core();

  /// Null if the caller would have to wait.
  lock_hold* try_take(lock_access wanted) noexcept;
  void release(lock_hold& hold) noexcept;

 private:
  friend lock_waiter;
  friend class lock_inspection;

  /// For each further reader. It is kept for the next one.
  struct extra_hold : lock_hold, list_hook<extra_hold> {};

  // Under the lock.
  [[nodiscard]] bool has_room_for(lock_access wanted) const noexcept;
  lock_hold* try_enter(lock_access wanted) noexcept;
  lock_hold& enter(lock_access wanted) noexcept;
  lock_hold& take_extra_hold() noexcept;
  void leave(lock_hold& hold) noexcept;
  void pass_on(wake_list& woken) noexcept;
  void hand_to(lock_waiter& woken) noexcept;
  void admit_waiters(wake_list& woken) noexcept;

  std::uint32_t holders_ = 0;
  kind kind_;
  lock_access held_as_ = lock_access::shared;
  bool first_is_taken_ = false;
  bool had_waiter_ = false;
  /// See `lock_inspection::epoch`. Zero until that asks, and after each release.
  std::uint64_t epoch_ = 0;
  lock_hold first_;
  intrusive_list<extra_hold> taken_;
  intrusive_list<extra_hold> spare_;
};

/// The inside of a guard. For L1 it must come before the awaiters in a frame. g++ keeps the order
/// of the source, and clang puts the strictest alignment first.
class alignas(16) held_lock {
 public:
  held_lock() noexcept = default;
  /// Empty if `hold` is null.
  held_lock(lock_core& lock, lock_hold* hold) noexcept : lock_(&lock), hold_(hold) {
    if (hold == nullptr) return;
    stop_node* const scope = this_thread.scope;
    hold->set(this, scope != nullptr ? scope->job() : nullptr);
  }
  held_lock(held_lock&& other) noexcept { take_from(other); }
  held_lock& operator=(held_lock&& other) noexcept {
    if (this == &other) return *this;
    const held_lock previous(std::move(*this));  // Released last: its next holder may free us.
    take_from(other);
    return *this;
  }
  ~held_lock() { release(); }

  void release() noexcept {
    if (lock_hold* const hold = std::exchange(hold_, nullptr)) lock_->release(*hold);
  }
  explicit operator bool() const noexcept { return hold_ != nullptr; }

 private:
  void take_from(held_lock& other) noexcept {
    lock_ = other.lock_;
    hold_ = std::exchange(other.hold_, nullptr);
    if (hold_ != nullptr) hold_->set(this, nullptr);
  }

  lock_core* lock_ = nullptr;
  lock_hold* hold_ = nullptr;
};

class lock_waiter : public queued_wait {
 public:
  [[nodiscard]] const char* waits_for() const noexcept final;
  [[nodiscard]] wait_target target() const noexcept final { return {.lock = this}; }

 protected:
  lock_waiter(lock_core& lock, lock_access wanted) noexcept
      : queued_wait(lock), wanted_(wanted), kind_(lock.kind_) {}
  ~lock_waiter() = default;

  [[nodiscard]] lock_core& core() const noexcept { return static_cast<lock_core&>(queue()); }
  [[nodiscard]] lock_hold* hold() const noexcept { return hold_; }

 private:
  friend lock_core;
  friend class lock_inspection;

  bool try_locked(wake_list& woken) final;
  bool try_beside_others() noexcept;
  void left_queue(wake_list& woken) noexcept final;

  lock_access wanted_;
  lock_core::kind kind_;  // A copy, for when the lock is gone.
  lock_hold* hold_ = nullptr;
};

template <class Guard, lock_access Access>
class lock_wait final : public lock_waiter {
 public:
  explicit lock_wait(lock_core* lock) noexcept : lock_waiter(*lock, Access) {}

  Guard await_resume() {
    settle().throw_if_failed();
    return take();
  }
  Guard take() noexcept { return Guard(core(), hold()); }
};

template <class Guard, lock_access Access>
using lock_operation = operation<lock_wait<Guard, Access>, lock_core*>;

/// Keeps the lock of a wait alive and unchanged (L3). The caller keeps the wait alive.
class [[nodiscard]] lock_inspection {
 public:
  explicit lock_inspection(const lock_waiter& waiter) noexcept;
  lock_inspection(const lock_inspection&) = delete;
  lock_inspection& operator=(const lock_inspection&) = delete;
  ~lock_inspection();

  /// False if the wait is over. The rest needs it to be true.
  explicit operator bool() const noexcept { return lock_ != nullptr; }

  /// A number that lasts until the next release, and that no lock has had or will have again.
  [[nodiscard]] std::uint64_t epoch() const noexcept { return lock_->epoch_; }
  [[nodiscard]] bool is_shared_mutex() const noexcept {
    return lock_->kind_ == lock_core::kind::shared_mutex;
  }
  /// For a reader that could share the lock with its holders: the wait that keeps it out.
  [[nodiscard]] const wait* writer_ahead() const noexcept;
  /// `for_each_hold` gives fewer if there was no memory.
  [[nodiscard]] std::uint32_t holders() const noexcept { return lock_->holders_; }

  template <class Visit>
  void for_each_hold(Visit visit) const {
    if (lock_->first_is_taken_) visit(lock_->first_);
    const auto& others = lock_->taken_;
    for (auto* each = others.front(); each != nullptr; each = others.next(*each)) visit(*each);
  }

 private:
  const lock_waiter& waiter_;
  lock_core* lock_ = nullptr;
};

}  // namespace weft::detail
