#pragma once

#include <atomic>
#include <cstdint>

namespace weft::detail {

/// A four-byte lock that spins briefly and then sleeps. The next holder may destroy it at once.
class futex_mutex {
 public:
  bool try_lock() noexcept { return try_lock_as(locked); }

  void lock() noexcept {
    if (!try_lock()) lock_contended();
  }

  void unlock() noexcept {
    // Release pairs with the acquire in try_lock_as().
    if (state_.exchange(unlocked, std::memory_order_release) == contended) wake(&state_);
  }

  /// Acquire pairs with the releases: if it is free, the caller has seen what its holders did.
  [[nodiscard]] bool is_locked() const noexcept {
    return state_.load(std::memory_order_acquire) != unlocked;
  }

 private:
  friend class brief_lock_guard;

  static constexpr std::uint32_t unlocked = 0, locked = 1, contended = 2, locked_briefly = 3;

  bool try_lock_as(std::uint32_t how) noexcept {
    std::uint32_t expected = unlocked;
    // Acquire pairs with the releases in unlock() and ~brief_lock_guard().
    return state_.compare_exchange_strong(expected, how, std::memory_order_acquire,
                                          std::memory_order_relaxed);
  }

  void lock_contended() noexcept;
  static void wake(const std::atomic<std::uint32_t>* state) noexcept;

  std::atomic<std::uint32_t> state_{unlocked};
};

/// A `lock_guard` for a few steps that never block. If it finds the lock free, others spin and
/// yield for it but await no wake-up. So it has nobody to wake, and saves one atomic operation of
/// two.
class [[nodiscard]] brief_lock_guard {
 public:
  explicit brief_lock_guard(futex_mutex& lock) noexcept
      : lock_(lock), is_brief_(lock.try_lock_as(futex_mutex::locked_briefly)) {
    if (!is_brief_) lock_.lock_contended();
  }
  brief_lock_guard(const brief_lock_guard&) = delete;
  brief_lock_guard& operator=(const brief_lock_guard&) = delete;
  ~brief_lock_guard() {
    if (is_brief_) [[likely]] {
      // Release pairs with the acquire in try_lock_as().
      lock_.state_.store(futex_mutex::unlocked, std::memory_order_release);
    } else {
      lock_.unlock();
    }
  }

 private:
  futex_mutex& lock_;
  bool is_brief_;
};

/// `std::lock_guard`, without the cost of including `<mutex>` in every user's file.
template <class Lock>
class [[nodiscard]] lock_guard {
 public:
  explicit lock_guard(Lock& lock) noexcept : lock_(lock) { lock_.lock(); }
  lock_guard(const lock_guard&) = delete;
  lock_guard& operator=(const lock_guard&) = delete;
  ~lock_guard() { lock_.unlock(); }

 private:
  Lock& lock_;
};

}  // namespace weft::detail
