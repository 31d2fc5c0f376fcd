#pragma once

// How an executor shuts down.
//
//   E1. Its life goes running -> shut down -> drained -> terminated, and never back.
//   E2. Each admitted job is *outstanding work*, from `work_started` to `work_finished`.
//   E3. It is drained when it is shut down and no work is outstanding. The delegate then lets its
//       threads go, and calls `terminate` once they have left.
//   E4. A destructor that cannot wait for that *abandons* it, and leaves its memory alone. That is
//       so when a job has called `exit`, and in the child of a `fork`.
//   E5. Each strand on it is outstanding work until that strand terminates, and is shut down and
//       stopped with it.
//   E6. Once one of its tasks has waited for another executor, it may need a `run_loop` to
//       terminate: that executor may be one, or wait for one in turn. So a loop's thread that waits
//       for its termination runs the loop meanwhile.

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include <weft/coro/detail/countdown.hpp>
#include <weft/coro/detail/futex.hpp>
#include <weft/detail/guest_loop.hpp>

#include "executor/sharded_counters.hpp"
#include "executor/strand_list.hpp"
#include "jobs/job_host.hpp"

namespace weft::detail {

/// All but `stop_and_join` may be called from any thread.
class executor_lifecycle {
 public:
  /// The steps that depend on the executor's queues and threads.
  class delegate {
   public:
    virtual void on_shutdown() noexcept {}
    /// Moves the queued jobs to `jobs`, in the order in which they would have started.
    virtual void take_unstarted(work_list& jobs) noexcept = 0;
    /// Takes the delayed and periodic jobs, or only the latter, out of their wheels.
    virtual work_list take_timed(bool periodic_only) noexcept = 0;
    virtual void for_each_driver(const std::function<void(driver&)>& visit) = 0;
    virtual void on_drained() noexcept = 0;
    /// Waits for termination and for the executor's threads.
    virtual void join() noexcept = 0;
    /// The threads that run, other than in a blocking call of weft's.
    [[nodiscard]] virtual int busy_threads() noexcept { return 0; }
    virtual void on_halted() noexcept {}

   protected:
    ~delegate() = default;
  };

  executor_lifecycle(job_host& host, delegate& executor, sharded_counters& counters,
                     std::function<void()> on_terminated) noexcept;

  // Seq_cst, as is every access to `phases_`: a thread that starts or finishes work either sees the
  // shutdown, or is seen by the thread that shut down.

  void work_started() noexcept {
    counters_.own_shard().work_started.fetch_add(1, std::memory_order_seq_cst);
  }
  void work_finished() noexcept {
    counters_.own_shard().work_finished.fetch_add(1, std::memory_order_seq_cst);
    if (is_shutdown()) check_drained();
  }
  /// `work_finished` for a thread that is about to start another job. That job keeps the executor
  /// from draining, and whoever finishes it has seen this.
  void work_finished_before_next() noexcept {
    sharded_counters::shard& own = counters_.own_shard();
    own.bump(own.work_finished);
  }

  [[nodiscard]] bool is_shutdown() const noexcept { return reached(shut_down); }
  [[nodiscard]] bool is_drained() const noexcept { return reached(drained); }
  [[nodiscard]] bool is_terminated() const noexcept { return reached(ended); }
  /// A thread that finds this must run nothing more: the process is ending.
  [[nodiscard]] bool is_halted() const noexcept { return reached(halted); }

  /// Before the executor starts a thread. Relaxed: only the destructor reads it.
  void on_thread_start() noexcept {
    process_of_threads_.store(::getpid(), std::memory_order_relaxed);
  }

  /// Before one of its tasks waits for another executor (E6).
  void on_awaits_other() noexcept;

  /// Whether its threads are those of the process that this one was forked from.
  [[nodiscard]] bool is_in_forked_child() const noexcept;

  [[nodiscard]] strand_list& strands() noexcept { return strands_; }
  /// Made on first use. `terminate` drops its waits, and `stop_and_join` closes it.
  [[nodiscard]] std::shared_ptr<guest_loop> guest(guest_loop::factory make);
  /// For what may outlive the executor. It expires as that terminates.
  [[nodiscard]] std::weak_ptr<void> lifetime();

  void shutdown() noexcept;
  /// Returns the run references of the jobs that have not started, which are still outstanding. The
  /// caller holds a `keep_alive_guard`, and does the same for the strands.
  [[nodiscard]] work_list shutdown_now() noexcept;
  /// Shuts down, asks every job to stop and cancels those that wait for their time.
  void stop() noexcept;
  /// `stop`, and waits until no other thread uses the executor. False if it was abandoned instead
  /// (E4).
  [[nodiscard]] bool stop_and_join() noexcept;
  void terminate() noexcept;

  // These two refuse a caller that would wait for itself.
  bool await_termination(any_duration timeout);
  countdown::waiting terminated();

  bool block_until_terminated(time_point deadline) noexcept;

 private:
  static constexpr std::uint32_t shut_down = 1, drained = 2, ended = 4, halted = 8,
                                 awaits_other = 16, wakes_loops = 32;

  [[nodiscard]] bool reached(std::uint32_t phase) const noexcept {
    return (phases_.load(std::memory_order_seq_cst) & phase) != 0;
  }
  /// False if it had been reached before.
  bool reach(std::uint32_t phase) noexcept;

  /// False at `deadline`.
  bool block_until_reached(std::uint32_t any_of, time_point deadline) noexcept;

  void check_drained() noexcept;
  void cancel_timed(bool periodic_only) noexcept;
  void stop_all_jobs() noexcept;
  guest_loop* guest_if_made() noexcept;
  void close_to_guests() noexcept;
  void halt() noexcept;
  bool terminates_without_exiting_job() noexcept;

  futex_word phases_{0};
  std::atomic<pid_t> process_of_threads_{0};
  strand_list strands_;
  futex_mutex guests_lock_;  // Guards the next three.
  std::shared_ptr<guest_loop> guest_;
  std::shared_ptr<void> lifetime_;
  bool is_closed_to_guests_ = false;
  sharded_counters& counters_;
  job_host& host_;
  delegate& delegate_;
  std::function<void()> on_terminated_;
  countdown termination_{"termination", 1};
};

}  // namespace weft::detail
