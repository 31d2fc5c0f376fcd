#pragma once

// src/work_stealing: the executor with a fixed number of workers that steal from each other, and
// the watchdog that looks after those that are stuck.

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include <weft/work_stealing_pool.hpp>

#include "executor/executor_core.hpp"
#include "runtime/ready_queue.hpp"
#include "runtime/thread_starter.hpp"
#include "work_stealing/band.hpp"
#include "work_stealing/sleep_protocol.hpp"
#include "work_stealing/victim_order.hpp"
#include "work_stealing/watchdog.hpp"
#include "work_stealing/worker.hpp"

namespace weft::detail {

/// The inside of a `work_stealing_pool`: what its workers share.
class stealing_core final : public executor_core {
 public:
  /// Further callers of `block_on` only wait.
  static constexpr int most_guests = 64;

  stealing_core(work_stealing_pool_options options, int cpus);

  /// If this throws, `stop_and_join` still ends the threads that did start.
  void start_threads();
  /// Admits `job`, and works on it for as long as the calling thread finds something to do.
  void take_part(runnable job);

  void post(work& item) noexcept override;
  void post_woken(work& item) noexcept override;
  void requeue(work& item) noexcept override { own_worker()->requeue(item); }
  void wake_thief() noexcept override { wake_thief(*own_worker()); }
  bool checkpoint() noexcept override { return own_worker()->checkpoint(); }
  [[nodiscard]] int concurrency() const noexcept override { return threads_; }
  void set_strand_job(const job_state* job) noexcept override { own_worker()->set_job(job); }
  driver& task_driver() override;
  [[nodiscard]] poller* any_poller() noexcept override;
  [[nodiscard]] queue_lengths sample_queues() const noexcept override;
  bool for_each_queued(const job_visitor& visit) noexcept override;

  // For the workers and the watchdog.

  [[nodiscard]] std::span<const std::unique_ptr<worker>> workers() const noexcept {
    return std::span(workers_).first(static_cast<std::size_t>(threads_));
  }
  /// The latter grow in number, and are parked while no caller uses them.
  [[nodiscard]] std::span<const std::unique_ptr<worker>> workers_and_guests() const noexcept {
    // Pairs with try_take_guest(), whose store is a change in the sense of `watchdog_state`.
    return std::span(workers_).first(made_.load(std::memory_order_seq_cst));
  }
  [[nodiscard]] worker& worker_at(int index) const noexcept {
    return *workers_[static_cast<std::size_t>(index)];
  }
  [[nodiscard]] victim_order& victims() noexcept { return victims_; }
  /// Work from threads that are not workers.
  [[nodiscard]] ready_queue& injection_queue(band in) noexcept { return injection_queues_[in]; }
  /// Those that may have work, highest first.
  [[nodiscard]] std::span<const band> bands() const noexcept {
    return has_priorities() ? std::span<const band>(all_bands)
                            : std::span(&all_bands[normal_band], 1);
  }
  [[nodiscard]] sleep_protocol<>& sleepers() noexcept { return sleepers_; }
  /// On one CPU, a spinning worker only keeps out the thread that it waits for.
  [[nodiscard]] bool may_spin() const noexcept { return cpus_ > 1; }
  /// For new work that `victim` has. Wakes a worker, unless one searches.
  void wake_thief(const worker& victim) noexcept { wake_for(victim, 1); }
  /// For a searcher that has found work: wakes up to two workers, if there is enough in sight.
  void wake_more_thieves(worker& finder) noexcept;
  /// For the last worker to stop searching: looks at every queue, and wakes one for any work.
  void wake_if_work_is_left() noexcept;
  /// For when a thread is stuck, and so may not use the CPU that was set aside for it.
  void end_reservations() noexcept;
  [[nodiscard]] watchdog_state<>& watchdog_signal() noexcept { return watchdog_.state(); }

 private:
  [[nodiscard]] worker* own_worker() const noexcept;
  [[nodiscard]] band band_for(const work& item) const noexcept {
    return has_priorities() ? band_of(job_of(item)) : normal_band;
  }
  /// Wakes a worker while fewer than `searchers` search, and sends it to `victim` first.
  void wake_for(const worker& victim, int searchers) noexcept;
  void wake_for_injected() noexcept;
  /// Null if there are too many, or there is no memory.
  worker* try_take_guest() noexcept;
  void thread_left() noexcept;

  void take_unstarted(work_list& jobs) noexcept override;
  void for_each_driver(const std::function<void(driver&)>& visit) override;
  void fill_stats(executor_stats& stats) override;
  void on_drained() noexcept override;
  void join() noexcept override;
  [[nodiscard]] int busy_threads() noexcept override;
  void on_halted() noexcept override;

  sleep_protocol<> sleepers_;
  alignas(cache_line) per_band<ready_queue> injection_queues_;
  alignas(cache_line) int threads_;
  int cpus_;
  victim_order victims_;
  /// The pool's own, then the guests. The first `made_` exist.
  std::vector<std::unique_ptr<worker>> workers_;
  std::atomic<std::size_t> made_;
  thread_starter starter_;
  watchdog watchdog_;
  /// The workers that have not left, and one more until the pool is drained.
  std::atomic<int> live_threads_{1};
  alignas(cache_line) futex_mutex guests_lock_;  // Guards the making of guests, and the spare ones.
  std::vector<worker*> spare_guests_;
};

}  // namespace weft::detail
