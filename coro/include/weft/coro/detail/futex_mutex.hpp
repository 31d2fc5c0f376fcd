#pragma once

#include <atomic>
#include <cstdint>

namespace weft::detail {

/// A four-byte lock that spins briefly and then sleeps. The next holder may destroy it at once.
class futex_mutex {
 public:
  bool try_lock() noexcept {
    std::uint32_t expected = unlocked;
    // Acquire pairs with the release in unlock().
    return state_.compare_exchange_strong(expected, locked, std::memory_order_acquire,
                                          std::memory_order_relaxed);
  }

  void lock() noexcept {
    if (!try_lock()) lock_contended();
  }

  void unlock() noexcept {
    // Release pairs with the acquires in try_lock() and lock_contended().
    if (state_.exchange(unlocked, std::memory_order_release) == contended) wake(&state_);
  }

 private:
  static constexpr std::uint32_t unlocked = 0, locked = 1, contended = 2;

  void lock_contended() noexcept;
  static void wake(const std::atomic<std::uint32_t>* state) noexcept;

  std::atomic<std::uint32_t> state_{unlocked};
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
