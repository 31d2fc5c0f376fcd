#pragma once

// src/runtime: the parts that every executor's threads are built from, such as drivers, ready
// queues, parking and the worker context. It runs `work` items, and does not know what a job is.

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <weft/coro/detail/atomics.hpp>
#include <weft/coro/detail/scheduler.hpp>

#include "log/reporter.hpp"
#include "runtime/block_recycler.hpp"
#include "runtime/thread_slots.hpp"

namespace weft::detail {

class blocking_call;
class driver;
class future_state;
class job_state;
class poller;

/// About how many items wait for a thread. One that does not apply is negative.
struct queue_lengths {
  std::int64_t shared = -1;
  /// In the calling worker's own queue.
  std::int64_t own = -1;
};

/// A `scheduler` that has a name, a log and drivers, on the steady clock.
class scheduler_base : public scheduler {
 public:
  scheduler_base(const scheduler_base&) = delete;
  scheduler_base& operator=(const scheduler_base&) = delete;
  virtual ~scheduler_base() = default;

  /// The driver for the running task's timers and I/O, or for a delayed job from any thread. Throws
  /// if its thread cannot be started.
  virtual driver& task_driver() = 0;
  /// The poller of any of its drivers, or null. For a thread that cannot make its own.
  [[nodiscard]] virtual poller* any_poller() noexcept { return nullptr; }

  /// For the trace. Any thread, under any lock.
  [[nodiscard]] virtual queue_lengths sample_queues() const noexcept { return {}; }

  // Called on its own thread, `worker`; see "runtime/blocking.hpp".

  /// Whether `awaited`, or a new job if that is null, would run while the caller is blocked.
  virtual bool can_do_without_caller(const future_state* /*awaited*/) noexcept { return true; }
  /// False if no thread would be left to end `call`.
  virtual bool try_begin_blocking(void* /*worker*/, const blocking_call& /*call*/) noexcept {
    return true;
  }
  virtual void end_blocking(void* /*worker*/) noexcept {}
  virtual void set_parked(void* /*worker*/, bool /*is_parked*/) noexcept {}

  /// For a strand that runs `job` on one of its threads, or has ceased to.
  virtual void set_strand_job(const job_state* /*job*/) noexcept {}

  /// The scheduler whose threads run its work: itself, unless it is a strand. Once a strand has
  /// terminated this may be gone, as may `outermost_strand`.
  [[nodiscard]] scheduler_base* thread_owner() const noexcept { return thread_owner_; }
  /// The strand, of this one and those below it, that is directly on `thread_owner`. Null unless
  /// this is a strand.
  [[nodiscard]] const scheduler* outermost_strand() const noexcept { return outermost_strand_; }
  [[nodiscard]] bool is_strand() const noexcept { return outermost_strand_ != nullptr; }

  /// False if another copy of weft in this process made it.
  [[nodiscard]] bool is_of_this_copy() const noexcept { return copy_ == &this_copy; }

  [[nodiscard]] reporter& log() const noexcept { return *reporter_; }
  /// For what may report an error after this scheduler is gone.
  [[nodiscard]] const std::shared_ptr<reporter>& shared_log() const noexcept { return reporter_; }
  [[nodiscard]] block_recycler& recycler() noexcept { return *recycler_; }
  /// For the threads that use it and are not its own.
  [[nodiscard]] thread_slots& outside_threads() noexcept { return outside_threads_; }

  timer_service& timers() final;
  [[nodiscard]] time_point now() const noexcept override;
  [[nodiscard]] time_point coarse_now() const noexcept override;
  void report(std::exception_ptr error) noexcept final;
  [[nodiscard]] std::string_view name() const noexcept final { return reporter_->name(); }

 protected:
  /// That many `outside_threads` can have a slot.
  scheduler_base(std::string name, reporter::handler on_error, unsigned outside_threads);
  /// For a strand, which shares the name, the log and the threads of `base`.
  explicit scheduler_base(scheduler_base* base) noexcept;

 private:
  friend class keep_alive_guard;

  // A whole line: a derived class would fill the rest of it with fields that workers read.
  struct alignas(cache_line) guard_count {
    std::atomic<std::int32_t> count{0};
  };

  static char this_copy;

  const char* copy_ = &this_copy;
  std::shared_ptr<reporter> reporter_;
  std::shared_ptr<block_recycler> recycler_;
  scheduler_base* thread_owner_ = this;
  const scheduler* outermost_strand_ = nullptr;
  thread_slots outside_threads_;
  std::vector<guard_count> own_guards_;  // One for each of those slots.
  guard_count shared_guards_;
};

}  // namespace weft::detail
