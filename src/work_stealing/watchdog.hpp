#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <vector>

#include <weft/coro/detail/futex.hpp>

#include "platform/thread.hpp"

namespace weft::detail {

class stealing_core;
class worker;

/// Looks after workers that are stuck in a task. It serves their timers and I/O, so that what those
/// wake goes to an idle worker (rule 7), and it warns of long stalls.
///
/// It is a thread of its own because every worker may be stuck. It ticks only while a worker is
/// awake (rule 8).
class watchdog {
 public:
  watchdog(stealing_core& pool, std::chrono::nanoseconds stall_threshold) noexcept
      : pool_(pool), stall_threshold_(stall_threshold) {}

  void start();
  /// Makes the thread end, without waiting for it.
  void stop() noexcept;
  void join() noexcept { thread_.join(); }

  /// Called by a worker that has woken.
  void rouse() noexcept {
    if (state_.load(std::memory_order_seq_cst) == dozing) wake();  // Pairs with doze().
  }

  [[nodiscard]] std::int64_t stall_count() const noexcept {
    return stalls_.load(std::memory_order_relaxed);  // Only a statistic.
  }

 private:
  static constexpr std::uint32_t ticking = 0, dozing = 1, stopped = 2;

  struct record {
    std::uint64_t checkpoints = 0;
    time_point unchanged_since;
    bool warned = false;
  };

  void run() noexcept;
  void doze() noexcept;
  void wake() noexcept;
  /// Gives the time at which `stuck` next needs help.
  time_point help(worker& stuck, record& seen, time_point now) noexcept;
  void warn(const worker& stuck) noexcept;

  stealing_core& pool_;
  std::chrono::nanoseconds stall_threshold_;
  futex_word state_{ticking};
  std::atomic<std::int64_t> stalls_{0};
  std::vector<record> records_;
  thread_handle thread_;
};

}  // namespace weft::detail
