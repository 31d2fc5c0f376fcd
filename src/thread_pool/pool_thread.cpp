#include "thread_pool/pool_thread.hpp"

#include <algorithm>
#include <chrono>

#include <weft/coro/detail/tracer.hpp>

namespace weft::detail {
namespace {

/// About what a sleep and a wake-up cost.
constexpr int spin_rounds = 16;
constexpr int pauses_per_look = 32;

/// A thread backs off, for some 15 microseconds, while over a third of its looks find the lock
/// taken.
constexpr int crowding_per_collision = 2;
constexpr int most_crowding = 16;
constexpr int pauses_when_crowded = 512;

}  // namespace

void pool_thread::back_off_if_crowded(const futex_mutex& pool_lock) noexcept {
  const int change = pool_lock.is_locked() ? crowding_per_collision : -1;
  crowding_ = std::clamp(crowding_ + change, 0, most_crowding);
  if (crowding_ < most_crowding) return;
  for (int i = 0; i < pauses_when_crowded; ++i) cpu_relax();
}

void pool_thread::clear_signal() noexcept {
  signal_.store(waiting, std::memory_order_relaxed);  // The pool's lock orders it.
}

const futex_word* pool_thread::signal(std::uint32_t value) noexcept {
  // Release pairs with given(), and publishes the item.
  return signal_.exchange(value, std::memory_order_release) == sleeping ? &signal_ : nullptr;
}

const futex_word* pool_thread::give(work& item) noexcept {
  item_ = &item;
  return signal(assigned);
}

work* pool_thread::given() const noexcept {
  return signal_.load(std::memory_order_acquire) == assigned ? item_ : nullptr;
}

work* pool_thread::await_signal(time_point deadline, bool spin) noexcept {
  // Relaxed throughout: given() acquires.
  for (int round = 0; spin && round < spin_rounds; ++round) {
    if (signal_.load(std::memory_order_relaxed) != waiting) return given();
    for (int i = 0; i < pauses_per_look; ++i) cpu_relax();
  }
  std::uint32_t expected = waiting;
  if (signal_.compare_exchange_strong(expected, sleeping, std::memory_order_relaxed)) {
    const trace_slice slice(trace_slice::parked{});
    do {
      futex_wait(signal_, sleeping, deadline);
    } while (signal_.load(std::memory_order_relaxed) == sleeping &&
             std::chrono::steady_clock::now() < deadline);
  }
  return given();
}

}  // namespace weft::detail
