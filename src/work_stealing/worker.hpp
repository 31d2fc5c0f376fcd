#pragma once

// One thread of a work-stealing pool. Its work is in three places, all open to thieves:
//
//   - the local deque: forks of the one tree that it is working on, newest first;
//   - the run queue: new jobs and woken tasks, oldest first but for the next slot;
//   - the suspended deques: those of trees whose turn has ended, oldest first.
//
// At the end of a time slice it polls its timers and I/O. If anything waits, the running task
// yields and its deque is suspended. Ready work and suspended deques then take slices in turn.
// Tasks that wake each other through the next slot share one slice.
//
// Each band of priorities has a run queue and suspended deques of its own. The local deque is in
// the band of its tree.
//
// The caller of `block_on` is a worker too, for one job only; see guest.cpp.

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <weft/coro/detail/thread_state.hpp>
#include <weft/detail/job_state.hpp>

#include "platform/thread.hpp"
#include "runtime/driver.hpp"
#include "runtime/ready_queue.hpp"
#include "work_stealing/band.hpp"
#include "work_stealing/overtaking.hpp"
#include "work_stealing/run_queue.hpp"
#include "work_stealing/time_slicer.hpp"
#include "work_stealing/victim_picker.hpp"

namespace weft::detail {

class stealing_core;
class worker_context;

class worker {
 public:
  /// What the watchdog and `stats()` read. Relaxed, as they take nothing else from the worker,
  /// except `checkpoints` and `parked`, which are changes in the sense of `watchdog_state`.
  struct worker_metrics {
    std::atomic<std::uint64_t> checkpoints{0};
    std::atomic<const job_state*> job{nullptr};
    std::atomic<std::int64_t> steals{0};
    std::atomic<bool> parked{false};
  };

  worker(stealing_core& pool, int index);

  // On its own thread.

  /// Returns once the pool is drained and no work is left.
  void run() noexcept;
  /// Starts `job`, and returns when none of it is left for this thread. The caller keeps it alive.
  void run_as_guest(job_state& job) noexcept;
  [[nodiscard]] bool is_guest() const noexcept { return only_job_ != nullptr; }
  /// Whether it may run `item`, and so queue it.
  [[nodiscard]] bool takes(const work& item) const noexcept {
    return !is_guest() || job_of(item) == only_job_;
  }
  void post(work& item, band its) noexcept;
  void post_woken(work& item, band its) noexcept;
  void requeue(work& item) noexcept;
  bool checkpoint() noexcept;
  void set_job(const job_state* job) noexcept {
    metrics_.job.store(job, std::memory_order_relaxed);
  }

  // Any thread.

  /// Whether a sleeper must be woken for the work here. Seq_cst: either the last searcher sees the
  /// work, or its producer sees a sleeper.
  [[nodiscard]] bool needs_thief() noexcept;
  /// About how many forks and suspended deques it has.
  [[nodiscard]] std::int64_t forks_hint() const noexcept;
  /// Names the victim at which its next search begins. Release pairs with begin_pass().
  void try_first(int victim) noexcept { first_victim_.store(victim, std::memory_order_release); }
  [[nodiscard]] int index() const noexcept { return index_; }
  /// Sends its next fork or item to a checkpoint.
  void interrupt() noexcept;
  [[nodiscard]] driver& own_driver() noexcept { return driver_; }
  [[nodiscard]] run_queue& ready(band in) noexcept { return queues_[in].ready; }
  [[nodiscard]] const worker_metrics& metrics() const noexcept { return metrics_; }

  thread_handle thread;

 private:
  /// About what a sleep and a wake-up cost, so spinning at most doubles the waste.
  static constexpr std::chrono::microseconds spin_time{30};
  static constexpr int no_victim = -1;

  struct band_queues {
    run_queue ready;
    alignas(cache_line) ready_queue suspended;
  };

  /// Whose turn it is within one band.
  struct band_turn {
    int picks_until_injection_look = 0;
    bool ready_first = false;
    bool took_ready = false;
  };

  /// Relaxed: to a thief it is a hint, and what it steals runs in its own band all the same.
  [[nodiscard]] band running_band() const noexcept { return band_.load(std::memory_order_relaxed); }
  [[nodiscard]] band_set waiting_bands() const noexcept;
  /// Whether another band is to go next. The low band asks at every checkpoint.
  bool is_outranked() noexcept;
  /// True if other work is to go next.
  bool end_slice(time_point now) noexcept;

  void enter(worker_context& own) noexcept;
  void run_item(work& item) noexcept;
  void stop_if_halted() noexcept;
  work* pop_injected(band in) noexcept;
  work* next_local() noexcept;
  work* next_by_priority() noexcept;
  work* next_in(band in) noexcept;
  work* next_injected_if_due(band in) noexcept;
  work* next_woken(band in) noexcept;
  work* next_ready(band in) noexcept;
  work* next_suspended(band in) noexcept;
  /// Readies a fork or a suspended deque to run. For the latter, our own deque must be empty.
  work& claim(frame& entry) noexcept;
  void end_turn() noexcept;

  work* search() noexcept;
  /// Between two rounds of a search. Returns the time.
  static time_point pause() noexcept;
  void begin_pass() noexcept;
  /// Those of one round, or `all` that are left of the pass.
  std::span<const int> next_victims(bool all = false) noexcept;
  work* steal(std::span<const int> victims, time_point now) noexcept;
  work* steal_from(worker& victim, band in, time_point now) noexcept;
  /// A suspended deque or a fork, which is yet to be claimed.
  frame* give_up_tree(band in) noexcept;
  /// For a worker that has work in `own`: queues some of a higher band from one other worker.
  void steal_above(band own, time_point now) noexcept;
  void count_steal(int victim) noexcept;
  void note_cpu() noexcept;
  void wake_for_remaining_work() noexcept;
  void mark_parked() noexcept;
  void mark_running() noexcept;
  void sleep() noexcept;
  void count_checkpoint() noexcept;

  work* search_as_guest() noexcept;
  work* steal_own_fork() noexcept;
  /// Queues a suspended deque that a guest has passed on.
  void adopt(frame& tree) noexcept;

  local_deque deque_;
  per_band<band_queues> queues_;
  alignas(cache_line) std::atomic<band> band_{normal_band};
  // What a waker writes.
  alignas(cache_line) std::atomic<int> first_victim_{no_victim};
  driver driver_;

  alignas(cache_line) worker_metrics metrics_;
  stealing_core& pool_;
  int index_;

  // Its own thread's alone.
  alignas(cache_line) const job_state* only_job_ = nullptr;
  victim_picker victims_;
  time_slicer slicer_;
  band_picker picker_;
  per_band<band_turn> turns_;
  overtaking overtaken_;
  /// A task that has just yielded, and keeps its place ahead of the deque.
  frame* yielded_ = nullptr;
  bool searching_ = false;
  /// A victim whose run queue was in use, in the latest pass.
  std::optional<int> queue_in_use_;
  bool was_watching_ = false;
  bool turn_over_ = false;
  /// The running item began after the last checkpoint.
  bool has_new_item_ = false;
  /// The turn is over because a fork has been overtaken too often.
  bool fork_overdue_ = false;
  /// False from the end of a turn until other work has begun, so the next slot starves nothing.
  bool slot_open_ = true;
  /// While set, a post wakes nobody, since this worker is about to look at its own queue.
  bool defers_wake_ = false;
  bool polling_ = false;
  bool wake_pending_ = false;
};

}  // namespace weft::detail
