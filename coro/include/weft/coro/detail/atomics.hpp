#pragma once

#include <atomic>

#include <weft/coro/detail/futex_mutex.hpp>

namespace weft::detail {

/// The primitives that the lock-free protocols are written against. The model checks in
/// `tests/model/` put their own in its place, so they check the shipped code.
struct native_atomics {
  template <class T>
  using atomic = std::atomic<T>;
  using mutex = futex_mutex;

  /// Stops only the compiler. Together with another thread's `heavy_fence` it is a full fence.
  static void light_fence() noexcept { std::atomic_signal_fence(std::memory_order_seq_cst); }

  /// Runs a full fence on every thread of the process (`membarrier`). Takes microseconds.
  static void heavy_fence() noexcept;

  /// False where a sandbox denies `membarrier`.
  static bool has_heavy_fence() noexcept;
};

inline constexpr int cache_line = 64;

}  // namespace weft::detail
