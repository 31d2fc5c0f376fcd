#pragma once

// src/run_loop: the executors that have no thread and borrow their caller's, which are `sync_wait`,
// `run_loop` and `test_executor`.

#include <atomic>

#include "executor/executor_core.hpp"
#include "runtime/fork_queue.hpp"
#include "runtime/ready_queue.hpp"

namespace weft::detail {

/// The queues and the driver of a single-threaded executor.
class loop_core : public executor_core {
 public:
  void post(work& item) noexcept final;
  void requeue(work& item) noexcept final;
  void post_fork(work& child) noexcept override { forks_.push(child, tree_); }
  bool checkpoint() noexcept override;
  [[nodiscard]] int concurrency() const noexcept final { return 1; }
  driver& task_driver() final { return driver_; }
  [[nodiscard]] queue_lengths sample_queues() const noexcept final {
    return {.shared = ready_.size_hint()};
  }
  bool for_each_queued(const job_visitor& visit) noexcept override {
    ready_.for_each(only_new_jobs(visit));
    return true;
  }

 protected:
  loop_core(core_options options, polled_by threads);

  /// Makes the calling thread this executor's.
  [[nodiscard]] worker_context make_context() noexcept { return {*this, 1, &driver_}; }
  /// Runs one ready item. False if there is none, even after a look at timers and I/O.
  bool run_one();
  /// Forks and the others take turns, so neither starves. Sets `tree_`.
  virtual work* pick();
  [[nodiscard]] virtual bool has_ready() const noexcept;

  void take_unstarted(work_list& jobs) noexcept override { ready_.take_if(&is_new_job, jobs); }

  driver driver_;
  ready_queue ready_;
  fork_queue forks_;
  /// That of the running item.
  fork_queue::tree_ref tree_;

 private:
  void for_each_driver(const std::function<void(driver&)>& visit) final { visit(driver_); }
  void fill_stats(executor_stats& stats) final;
  void on_drained() noexcept final;

  bool forks_next_ = true;
  std::atomic<const job_state*> running_{nullptr};  // Relaxed: only for stats().
};

}  // namespace weft::detail
