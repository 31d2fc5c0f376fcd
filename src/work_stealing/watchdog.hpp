#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <vector>

#include "platform/thread.hpp"
#include "runtime/watchdog_state.hpp"

namespace weft::detail {

class job_state;
class stealing_core;
class worker;

/// Looks after workers that are stuck in a task. It serves their timers and I/O, so that what those
/// wake goes to an idle worker, and it warns of long stalls.
///
/// It is a thread of its own because every worker may be stuck. It ticks only while a worker makes
/// progress, or is stuck with I/O that another could take. Otherwise it parks until something is
/// due.
class watchdog {
 public:
  watchdog(stealing_core& pool, std::chrono::nanoseconds stall_threshold) noexcept
      : pool_(pool), stall_threshold_(stall_threshold) {}

  void start();
  /// Makes the thread end, without waiting for it.
  void stop() noexcept { state_.stop(); }
  void join() noexcept {
    thread_.join();
    trace_saver_.join();
  }

  [[nodiscard]] watchdog_state<>& state() noexcept { return state_; }
  [[nodiscard]] std::int64_t stall_count() const noexcept {
    return stalls_.load(std::memory_order_relaxed);  // Only a statistic.
  }

 private:
  enum class condition : std::uint8_t { parked, moving, stuck };

  /// A worker as it was at the last look.
  struct record {
    worker* watched = nullptr;
    condition found = condition::parked;
    std::uint64_t checkpoints = 0;
    const job_state* job = nullptr;  // Only an address: the job may be gone.
    time_point since{};
    time_point warn_at{};
  };

  void run() noexcept;
  void sample(record& seen, time_point now) noexcept;
  void serve_stuck_worker(record& seen, time_point now) noexcept;
  void warn(const job_state* job) noexcept;
  [[nodiscard]] time_point warning_time(time_point now) const noexcept;
  /// Whether the next change of each worker will unpark us.
  [[nodiscard]] bool may_park() const noexcept;
  /// When a stuck worker next has a timer or a warning due.
  [[nodiscard]] time_point next_deadline() const noexcept;

  stealing_core& pool_;
  std::chrono::nanoseconds stall_threshold_;
  watchdog_state<> state_;
  std::atomic<std::int64_t> stalls_{0};
  std::vector<record> records_;
  thread_handle trace_saver_;
  thread_handle thread_;
};

}  // namespace weft::detail
