#pragma once

// src/thread_pool: the executor that follows Java's `ThreadPoolExecutor`, with its queues, its
// rejection policies and threads that come and go.
//
// One lock guards all of it, which is what makes admission exactly the JDK's and `stats()` a true
// snapshot.
//
//   T1. Work goes straight to the thread that became idle last, so the others can time out. While a
//       thread is idle, nothing is queued or blocked.
//   T2. New jobs wait in `queue_`; under `rejection::wait`, before it in `blocked_`. Resumptions
//       and forks wait in `resumptions_`, with no bound. A thread serves all in turn, or by
//       priority.
//   T3. A job is counted as completed in the same step in which its thread takes more work, goes
//       idle or leaves, and its future is ready only after that. So a caller that has its result
//       finds the thread free.
//   T4. Threads come and go, so one lazily started driver thread serves timers and I/O. It also
//       runs resumptions when no other thread can be started.
//   T5. A stream of jobs should cost neither this lock nor a wake-up each. So while a job could
//       only be queued, submitters use the injection queue. That bends T1: it may be open beside
//       idle threads if one *spinning worker* is awake or being woken, and will come to the lock
//       before it runs anything. Whoever else takes the lock first closes the injection queue, and
//       so restores T1.

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "executor/executor_core.hpp"
#include "runtime/fork_queue.hpp"
#include "runtime/thread_starter.hpp"
#include "thread_pool/injection_queue.hpp"
#include "thread_pool/job_queue.hpp"
#include "thread_pool/pool_limits.hpp"
#include "thread_pool/pool_thread.hpp"
#include "thread_pool/ranked_resumptions.hpp"

namespace weft::detail {

class pool_core final : public executor_core {
 public:
  pool_core(thread_pool_options options, pool_limits limits, int cpus);

  int prestart(int at_most);
  void reconfigure(const thread_pool_changes& changes);

  void post(work& item) noexcept override;
  void requeue(work& item) noexcept override;
  void post_fork(work& child) noexcept override;
  bool checkpoint() noexcept override;
  [[nodiscard]] int concurrency() const noexcept override;
  driver& task_driver() override;
  [[nodiscard]] queue_lengths sample_queues() const noexcept override;
  void require_thread() override;
  bool try_provide_thread() noexcept override;
  bool withdraw(job_state& job) noexcept override;
  void retire(job_state& job) noexcept override;
  bool can_do_without_caller(const future_state* awaited) noexcept override;
  bool try_begin_blocking(void* worker, const blocking_call& call) noexcept override;
  void end_blocking(void* worker) noexcept override;
  void set_parked(void* worker, bool is_parked) noexcept override;
  bool for_each_queued(const job_visitor& visit) noexcept override;

 private:
  enum class injection_mode : std::uint8_t { close, leave_open };

  /// Holds the lock, and wakes a thread only after releasing it.
  class [[nodiscard]] locked {
   public:
    explicit locked(pool_core& pool, injection_mode injection = injection_mode::close) noexcept;
    locked(pool_core& pool, std::adopt_lock_t /*tag*/) noexcept : pool_(pool) {
      pool.close_injection();
    }
    locked(const locked&) = delete;
    locked& operator=(const locked&) = delete;
    ~locked();

   private:
    pool_core& pool_;
  };

  // Admission (pool_admission.cpp). Functions from `try_place` on need the lock.
  status enqueue(runnable& job, submitter from, const std::stop_token& stop) override;
  status refuse(runnable& job, const rejection_policy& policy);
  void on_shutdown() noexcept override;
  void take_unstarted(work_list& jobs) noexcept override;
  /// Throws if the pool has no thread and cannot start one.
  bool try_place(job_state& job);
  void block(job_state& job, bool first = false) noexcept;
  void unblock(job_state& job) noexcept;
  job_state* displace_for(job_state& job);
  /// Claims and counts a job that has left its list. Null for a tombstone.
  work* begin(job_state& job) noexcept;
  work* next_job() noexcept;
  void admit_blocked() noexcept;

  // Threads (pool_threads.cpp). Functions from `next_work` on need the lock.
  void run_thread(pool_thread& self) noexcept;
  [[noreturn]] void halt_thread(pool_thread& self) noexcept;
  work* finish_and_take(pool_thread& self) noexcept;
  /// `finish_and_take` where only queued jobs wait, which saves half of its atomic steps. Null, and
  /// with nothing done, in any other case.
  work* finish_and_take_queued(pool_thread& self) noexcept;
  work* idle(pool_thread& self, time_point deadline) noexcept;
  work* await_work(pool_thread& self, time_point deadline, bool spin) noexcept;
  void thread_left(pool_thread& self) noexcept;
  void end_pool() noexcept;
  void on_drained() noexcept override;
  void join() noexcept override;
  /// These two set `tree`, which is that of the thread that will run the item.
  work* next_work(fork_queue::tree_ref& tree) noexcept;
  work* next_resumption(fork_queue::tree_ref& tree) noexcept;
  [[nodiscard]] fork_queue::tree_ref& own_tree() noexcept;
  void spread_resumptions() noexcept;
  /// Adds an idle thread. A failure is logged and thrown.
  void start_thread();
  bool try_start_thread() noexcept;
  /// Whether the caller is inside this pool's `thread_factory`, and so under the lock.
  [[nodiscard]] bool is_in_factory() const noexcept;
  /// As many as the limits call for. False if it started none.
  bool start_threads_for_queue() noexcept;
  void give_to_idle(work& item) noexcept;
  void set_running(pool_thread& thread, const work* item) noexcept;
  void wake_later(const futex_word* word) noexcept;
  void notify_idle() noexcept;
  /// Past the core size, for work that finds no idle thread.
  [[nodiscard]] bool may_grow() const noexcept;
  [[nodiscard]] bool must_leave() noexcept;
  /// Whether work may yet be posted. `plain_jobs` of those that have begun cannot suspend.
  [[nodiscard]] bool expects_resumptions(int plain_jobs) noexcept;
  [[nodiscard]] time_point idle_deadline(pool_thread& self) noexcept;
  [[nodiscard]] bool has_resumptions() const noexcept { return !resumptions_.empty(); }
  [[nodiscard]] resumption_queue& queue_for(const work& resumption) noexcept {
    return resumptions_.queue_for(queue_.rank_of_work(resumption));
  }

  // Threads that block, its own and its submitters' (pool_blocking.cpp).
  /// For a job in `blocked_`, of which the caller has a reference to give up.
  status wait_for_room(job_state& job, const std::stop_token& stop);
  /// True if `job` was still blocked.
  bool drop_if_blocked(job_state& job) noexcept;
  void warn_if_worker_could_block(const job_state& job) noexcept;
  [[nodiscard]] int busy_threads() noexcept override;
  /// These two need the lock. The second may start threads.
  [[nodiscard]] bool is_last_free_thread() const noexcept;
  bool grows_for(const future_state* awaited) noexcept;

  // The driver (pool_driver.cpp).
  void run_driver() noexcept;
  /// These two need the lock.
  void start_driver();
  bool try_start_driver() noexcept;

  // The injection queue (pool_injection.cpp). Functions from `open_injection` on need the lock.
  void spin_for_jobs(const pool_thread& self) const noexcept;
  /// Returns the spinning worker's next work, if any. Another then spins, or the queue is closed.
  work* stop_spinning(pool_thread& self) noexcept;
  void open_injection() noexcept;
  void close_injection() noexcept;
  /// `give_to_idle`, and makes that thread the spinning worker if one is needed.
  void give_to_spinner(work& item) noexcept;
  void make_spinner(pool_thread& thread) noexcept;

  // Settings and counters (pool_core.cpp).
  void apply(pool_limits limits) noexcept;
  /// For the task dump, which must not hang on a `thread_factory` that does.
  bool try_lock_patiently() noexcept;
  void for_each_driver(const std::function<void(driver&)>& visit) override;
  void fill_stats(executor_stats& stats) override;

  injection_queue injected_;

  alignas(cache_line) futex_mutex lock_;
  bool injection_open_ = false;
  int size_ = 0;
  int plain_running_ = 0;
  const futex_word* to_wake_ = nullptr;
  intrusive_list<pool_thread, idle_tag> idle_;  // Most recent first.
  pool_thread* spinner_ = nullptr;
  job_list blocked_;
  job_queue queue_;
  ranked_resumptions resumptions_;

  pool_limits limits_;
  intrusive_list<pool_thread> threads_;  // Those that are leaving too.
  int largest_size_ = 0;
  int starting_ = 0;
  int waiting_for_pool_ = 0;             // Threads that are blocked on one of its own jobs.
  bool keeps_last_free_thread_ = false;  // From timing out, since those need it.
  std::vector<unsigned> free_shards_;    // Of the counters. It never has to grow.
  bool closing_ = false;                 // `on_drained` has run.
  /// Each thread that leaves joins the one before it.
  thread_handle last_left_;
  thread_starter starter_;
  int cpus_;
  std::atomic<int> concurrency_{1};  // Relaxed: only a hint.
  /// The policy, if the queue can fill and no warning has been given. Relaxed: only for that.
  std::atomic<std::optional<rejection>> policy_to_warn_of_;

  driver driver_;
  thread_handle driver_thread_;
  fork_queue::tree_ref driver_tree_;
  std::atomic<bool> driver_started_{false};
};

/// For the error of a submitter that may not block.
inline constexpr const char* waiting_for_room = "submitting to a full pool under rejection::wait";

/// Whether `item` is a claimed job that cannot suspend.
bool starts_plain_job(const work& item) noexcept;

}  // namespace weft::detail
