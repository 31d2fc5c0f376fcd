#pragma once

// src/strand: the executor that borrows the threads of another, for one piece of work at a time.
//
//   R1. The strand is itself a `work` item of its base. Whoever queues something on an idle strand
//       posts that item, which runs what is queued until none is left or the base's turn is over.
//   R2. It makes no `worker_context`. So the thread stays its base's, with its timers and its I/O,
//       and only the running task's home changes.
//   R3. It is outstanding work of its base until it terminates, which it does only when it is idle.
//       From then on it never touches the base.
//   R4. Nobody may have to wait for it. So the last `keep_alive_guard` frees it, once it has
//       terminated and the public object is gone.

#include <atomic>
#include <map>

#include "executor/executor_core.hpp"
#include "runtime/resumption_queue.hpp"

namespace weft::detail {

class strand_core final : public executor_core, private work {
 public:
  explicit strand_core(executor_core& base);

  /// Makes it known to its base, and throws if that has no thread for it. No part of the
  /// constructor, since others may use it from then on: only `stop_and_join` undoes it.
  void attach();

  void post(work& item) noexcept override;
  void requeue(work& item) noexcept override;
  void post_fork(work& child) noexcept override;
  bool checkpoint() noexcept override;
  void count_wait(wait_source source, int change) noexcept override;
  [[nodiscard]] int concurrency() const noexcept override { return 1; }
  [[nodiscard]] time_point now() const noexcept override;
  [[nodiscard]] time_point coarse_now() const noexcept override { return base_.coarse_now(); }
  driver& task_driver() override { return base_.task_driver(); }

  [[nodiscard]] job_host* base() const noexcept override { return &base_; }
  timer_queue& timers_for(timed_job& job) override;
  void retire(job_state& job) noexcept override;
  void on_dropped(job_state& job) noexcept override;
  bool for_each_queued(const job_visitor& visit) noexcept override;
  bool stop_and_join() noexcept override;

 private:
  void run_turn() noexcept;
  void run_piece(work& item) noexcept;
  /// Null if a shutdown has taken it.
  work* next_piece() noexcept;
  /// False if more is queued.
  bool try_go_idle() noexcept;
  void terminate() noexcept;
  /// For each of the two events of R4, under a guard.
  void drop_owner(const keep_alive_guard& alive) noexcept;
  void forget_timer(job_state& job) noexcept;

  void take_unstarted(work_list& jobs) noexcept override;
  work_list take_timed(bool periodic_only) noexcept override;
  void for_each_driver(const std::function<void(driver&)>& /*visit*/) override {}
  void fill_stats(executor_stats& stats) override;
  void on_drained() noexcept override;
  void join() noexcept override;

  executor_core& base_;
  strand_list::entry in_base_{this};
  std::atomic<int> owners_{2};

  mutable futex_mutex lock_;  // Guards the next three.
  bool is_idle_ = true;
  bool is_drained_ = false;
  resumption_queue queue_;
  /// That of the running piece.
  fork_queue::tree_ref tree_;
  std::atomic<const job_state*> running_{nullptr};  // Relaxed: only for stats().

  /// Its delayed and periodic jobs, so that a shutdown need not search the wheels of its base. The
  /// lock is taken before a wheel's, and `lock_` after.
  futex_mutex timed_lock_;
  std::map<job_state*, timer_queue*> timed_;
};

}  // namespace weft::detail
