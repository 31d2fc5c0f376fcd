#pragma once

// What every executor does alike: admission, the end of a job, and shutdown (rule 10).
//
//   E1. Its life goes running -> shut down -> drained -> terminated, and never back.
//   E2. It is drained when it is shut down and every ledger entry is closed. The derived class then
//       lets its threads go, and calls `terminate` once they have left.
//   E3. A thread from outside that could cause termination, by ending a job or posting a task,
//       holds a `keep_alive_guard`. The destructor waits for those threads to leave.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <weft/coro/detail/countdown.hpp>
#include <weft/coro/detail/futex.hpp>
#include <weft/executor.hpp>

#include "core/driver.hpp"
#include "core/sharded_counters.hpp"
#include "core/worker_context.hpp"
#include "diagnostics/reporter.hpp"
#include "diagnostics/timings.hpp"

namespace weft::detail {

struct core_options {
  /// Empty gives `pool-N`.
  std::string name{};
  unsigned worker_shards = 1;
  error_handler on_error{};
  bool record_timings = false;
  std::function<void()> before_execute{};
  std::function<void(std::exception_ptr)> after_execute{};
  std::function<void()> on_terminated{};
};

class executor_core : public scheduler, public list_hook<executor_core> {
 public:
  /// E3.
  class [[nodiscard]] keep_alive_guard {
   public:
    explicit keep_alive_guard(executor_core& core) noexcept;
    keep_alive_guard(const keep_alive_guard&) = delete;
    keep_alive_guard& operator=(const keep_alive_guard&) = delete;
    ~keep_alive_guard();

   private:
    executor_core* core_;  // Null on the executor's own threads, which it joins.
  };

  executor_core(const executor_core&) = delete;
  executor_core& operator=(const executor_core&) = delete;
  virtual ~executor_core();

  // Admission.

  void admit(runnable job, submitter from);
  void admit_timed(timed_job& job);
  /// For a task on its way back to an executor where its job or an ancestor's is live (rule 2).
  void admit_returning(runnable job) noexcept;

  // The steps of a job, for `job_state`.

  /// Takes a claimed job out of its queue, where that is possible. True gives
  /// the caller the runner's reference.
  virtual bool withdraw(job_state& /*job*/) noexcept { return false; }
  void before_run(job_state& job) noexcept;
  void after_run(job_state& job, const std::exception_ptr& error) noexcept;
  /// Counts a job as completed and concludes it, now or before its thread runs anything else.
  virtual void retire(job_state& job) noexcept;
  void close_entry() noexcept;
  /// Lets a job remember where its error is to go.
  void attach_reporter(job_state& job) noexcept;

  // Shutdown.

  void shutdown() noexcept;
  std::vector<job> shutdown_now();
  /// The work of the public destructor.
  void stop_and_join() noexcept;
  virtual bool await_termination(any_duration timeout);
  countdown::waiting terminated();
  [[nodiscard]] bool is_shutdown() const noexcept { return reached(shut_down); }
  [[nodiscard]] bool is_terminated() const noexcept { return reached(ended); }

  // Looking inside.

  [[nodiscard]] executor_stats stats();
  [[nodiscard]] sharded_counters& jobs() noexcept { return counters_; }
  [[nodiscard]] sharded_counters::shard& own_shard() noexcept;
  [[nodiscard]] job_recycler& recycler() noexcept { return recycler_; }
  [[nodiscard]] reporter& log() noexcept { return *reporter_; }
  [[nodiscard]] job_timings& timings() noexcept { return timings_; }

  /// The driver for the running task's timers and I/O, or for a delayed job from any thread. Throws
  /// if its thread cannot be started.
  virtual driver& task_driver() = 0;

  timer_service& timers() final { return task_driver().timers(); }
  [[nodiscard]] time_point now() const noexcept override;
  [[nodiscard]] time_point coarse_now() const noexcept override;
  void report(std::exception_ptr error) noexcept final { reporter_->report(std::move(error)); }
  [[nodiscard]] std::string_view name() const noexcept final { return reporter_->name(); }

  /// For the registry.
  std::thread::id hand_runner;

 protected:
  explicit executor_core(core_options options);

  /// Takes the runner's reference of a job that no bound and no shutdown applies to.
  void admit_begun(job_state& job, void (*run)(work&) noexcept) noexcept;
  /// Queues a job that has its entry. What it leaves in `job` is dropped as rejected. By default
  /// the job is posted.
  virtual void enqueue(runnable& job, submitter from);
  /// Moves the queued jobs to `jobs`, in the order in which they would have started.
  virtual void take_unstarted(work_list& jobs) noexcept = 0;
  virtual void for_each_driver(const std::function<void(driver&)>& visit) = 0;
  /// Sets the counts of jobs and threads.
  virtual void fill_stats(executor_stats& stats) = 0;
  virtual void on_shutdown() noexcept {}
  virtual void on_drained() noexcept = 0;
  /// Waits for termination and for the executor's threads.
  virtual void join() noexcept = 0;

  [[nodiscard]] bool is_drained() const noexcept { return reached(drained); }
  void terminate() noexcept;
  bool block_until_terminated(time_point deadline) noexcept;

  /// Counts and logs a rejection.
  void note_rejection(const char* why) noexcept;
  [[noreturn]] void throw_rejected(const char* why) const;
  /// Both of the above.
  [[noreturn]] void reject(const char* why);
  /// Takes an unclaimed job out of this executor. Empty if it was cancelled meanwhile.
  job hand_out(job_state& state, outcome if_dropped) noexcept;

 private:
  static constexpr std::uint32_t shut_down = 1, drained = 2, ended = 4;

  [[nodiscard]] bool reached(std::uint32_t phase) const noexcept {
    return (phases_.load(std::memory_order_seq_cst) & phase) !=
           0;  // See `sharded_counters::shard`.
  }
  /// False if it had been reached before.
  bool reach(std::uint32_t phase) noexcept;

  void open_entry(job_state& job);
  void check_drained() noexcept;
  void take_timed(work_list& jobs, bool periodic_only) noexcept;
  void cancel_timed(bool periodic_only) noexcept;
  void stop_everything() noexcept;

  futex_word phases_{0};
  sharded_counters counters_;
  std::shared_ptr<reporter> reporter_;
  job_timings timings_;
  core_options hooks_;
  countdown termination_{"termination", 1, wait_source::outside_work};

  job_recycler recycler_;

  // Written by threads from outside.
  alignas(cache_line) std::atomic<std::int32_t> keep_alive_count_{0};
  std::atomic<std::int64_t> rejected_{0};
};

/// Whether a live job of `core` is at or above `node`.
bool is_inside(stop_node& node, const executor_core& core) noexcept;

}  // namespace weft::detail
