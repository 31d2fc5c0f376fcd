#pragma once

// The life of a job, which ends exactly once.
//
//   J1. Whoever sets `claimed` decides its fate: a worker starts it; a canceller, a rejection or a
//       shutdown drops it. Everybody else leaves it alone.
//   J2. One reference, the *run reference*, travels with the job: from its `runnable` to a queue or
//       a wheel, and on to the thread that runs it. A job that was claimed where it could not be
//       removed stays behind as a tombstone, and whoever finds it lets that reference go.
//   J3. While `host_` is set the job is outstanding work of that executor, and keeps it from
//       terminating.
//   J4. It ends in this order: captures freed, counted, future ready, no longer outstanding.

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <string_view>
#include <utility>

#include <weft/coro/detail/join.hpp>
#include <weft/detail/future_state.hpp>
#include <weft/job_options.hpp>

namespace weft::detail {

class job_host;
class job_state;
struct job_metadata;

/// Whether the submitter is a thread, which `rejection::wait` blocks, or a task that then awaits
/// the job.
enum class submitter : std::uint8_t { thread, task };

/// Runs a claimed coroutine job to its end on the calling thread, and takes over the run reference.
/// If it throws, it has done neither.
using blocking_runner = void (*)(job_state& job);

class job_state : public future_state, public stop_node, public task_owner {
 public:
  /// What the executor's counters take it for.
  enum class stage : std::uint8_t { uncounted, queued, begun };
  /// Where a `thread_pool` keeps it.
  enum class place : std::uint8_t { elsewhere, queue, blocked };

  /// For the holder of the run reference.
  [[nodiscard]] bool try_claim() noexcept { return (set_as_owner(claimed) & claimed) == 0; }
  [[nodiscard]] bool is_claimed() const noexcept { return has(claimed); }
  /// Offers a claimed job again. False, and still claimed, if it was cancelled meanwhile.
  [[nodiscard]] bool try_unclaim() noexcept;

  // These need the claim.

  /// Runs it on a thread of its executor, and takes over the run reference.
  virtual void start() noexcept;
  /// Ends it without running it. The run reference stays where it is.
  void drop(outcome why) noexcept;
  /// Runs it on the calling thread after it has left its executor, like `start`.
  virtual void run_outside(blocking_runner run_coroutine);
  /// Makes the future ready, and releases the run reference.
  void publish_and_release() noexcept;

  bool cancel(stop_batch& stops) noexcept final;
  [[nodiscard]] const scheduler* runs_on() const noexcept final;
  [[nodiscard]] const scheduler* runs_in() const noexcept final;
  [[nodiscard]] bool is_callers_own() const noexcept final;

  /// For a producer under `rejection::wait`: blocks until the job is admitted or refused, or `stop`
  /// is requested.
  void block_for_admission(const std::stop_token& stop) noexcept;
  [[nodiscard]] bool was_admitted() const noexcept { return has(admitted); }
  void announce_admitted() noexcept { announce(admitted); }

  /// Whether it can suspend, and so may need a thread later.
  [[nodiscard]] virtual bool is_coroutine() const noexcept = 0;
  /// Whether `run_outside` may have to wait.
  [[nodiscard]] virtual bool blocks_its_caller() const noexcept { return is_coroutine(); }
  /// False for a task on its way back to an executor that it is already inside.
  [[nodiscard]] virtual bool is_new_work() const noexcept { return true; }
  /// The nearest job that this one is part of and that `is_new_work`, or null. So a walk over these
  /// meets each executor once, however often a task went back and forth.
  [[nodiscard]] virtual const job_state* enclosing_job() const noexcept { return nullptr; }

  // Relaxed: the claim orders them, except for the comparison in runs_on().
  [[nodiscard]] job_host* host() const noexcept { return host_.load(std::memory_order_relaxed); }
  void set_host(job_host* host) noexcept { host_.store(host, std::memory_order_relaxed); }

  [[nodiscard]] std::string_view name() const noexcept;
  [[nodiscard]] int priority() const noexcept;
  /// Before it is shared: takes the caller's task-local values, and its name for want of one.
  void inherit_from_caller();
  /// Before it is shared: notes what `runs_on` and `runs_in` must say without touching `strand`.
  void note_strand(const job_host& strand);
  /// Remembers where its error is to go, for when it has left its host.
  void keep_reporter() noexcept;
  /// Rarely needed data, made on first use.
  job_metadata& metadata();
  [[nodiscard]] job_metadata* metadata_if_any() const noexcept;

  stage counted_as = stage::uncounted;
  place kept_in = place::elsewhere;

 protected:
  explicit job_state(const job_options& options);
  ~job_state() override;

  /// Calls the user's callable. Returns the frame of the task that it returned, if any.
  virtual frame* invoke() = 0;
  virtual void release_captures() noexcept = 0;
  /// Takes a claimed job out of where it waits. True gives the caller the run reference.
  virtual bool withdraw(job_host& host) noexcept;

  void task_failed(status failure) noexcept override;
  void task_ended() noexcept override;
  /// The hooks and counters at the end of a run. The job stays the thread's cancel scope until
  /// `retire`, so that `on_error` sees its task-local values.
  void end_run() noexcept;
  void retire() noexcept;
  void report(std::exception_ptr error) noexcept override;

 private:
  void free_captures() noexcept;
  void free_locals() noexcept;
  [[nodiscard]] bool is_on_its_strand() const noexcept;

  std::atomic<job_host*> host_{nullptr};
};

/// The `work::run` of a job that nobody has claimed yet.
void run_job(work& item) noexcept;
/// The `work::run` of a job that was claimed before it was queued.
void start_claimed_job(work& item) noexcept;

/// Whether the calling thread is destroying what a job owns. That job has yet to end.
bool is_freeing_job() noexcept;

/// Whether `item` is a job that has not started.
bool is_new_job(const work& item) noexcept;
/// The job that `item` starts or belongs to, or null.
const job_state* job_of(const work& item) noexcept;

/// Owns the run reference of an unclaimed job (J2), and drops the job if nobody takes it.
class runnable {
 public:
  runnable() noexcept = default;
  /// `if_dropped` is `rejected` or `cancelled`.
  explicit runnable(job_state& job, outcome if_dropped = outcome::rejected) noexcept
      : job_(&job), if_dropped_(if_dropped) {}
  runnable(runnable&& other) noexcept : job_(other.release()), if_dropped_(other.if_dropped_) {}
  runnable& operator=(runnable&& other) noexcept;
  ~runnable() {
    if (job_ != nullptr) drop();
  }

  [[nodiscard]] job_state* get() const noexcept { return job_; }
  job_state* operator->() const noexcept { return job_; }
  job_state* release() noexcept { return std::exchange(job_, nullptr); }

 private:
  void drop() noexcept;

  job_state* job_ = nullptr;
  outcome if_dropped_ = outcome::rejected;
};

}  // namespace weft::detail
