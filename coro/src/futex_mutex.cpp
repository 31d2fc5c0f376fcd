#include <chrono>
#include <thread>

#include <weft/coro/detail/futex.hpp>
#include <weft/coro/detail/futex_mutex.hpp>

namespace weft::detail {

void futex_mutex::lock_contended() noexcept {
  // Doubling pauses let the holder keep the cache line, and do several rounds in a row.
  constexpr int longest_pause = 128;
  for (int pauses = 1; pauses <= longest_pause; pauses *= 2) {
    for (int i = 0; i < pauses; ++i) cpu_relax();
    // Relaxed: only a hint for try_lock().
    if (state_.load(std::memory_order_relaxed) == unlocked && try_lock()) return;
  }
  // As `contended`, since others may be asleep. Relaxed: try_lock_as() acquires.
  for (int yields_left = 16; !try_lock_as(contended);) {
    std::uint32_t seen = locked;
    if (state_.compare_exchange_strong(seen, contended, std::memory_order_relaxed) ||
        seen == contended) {
      futex_wait(state_, contended);
    } else if (seen == locked_briefly && yields_left > 0) {
      --yields_left;
      std::this_thread::yield();  // Its holder has lost its CPU, and will wake nobody.
    } else if (seen == locked_briefly) {
      // A real-time thread's yield gives nothing to a holder of lower priority.
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
}

void futex_mutex::wake(const std::atomic<std::uint32_t>* state) noexcept { futex_wake_one(state); }

}  // namespace weft::detail
