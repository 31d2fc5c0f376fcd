#pragma once

// How another library's completion handlers run on an executor, its *host*. A `strand` would not
// do: it admits jobs, which a shutdown refuses, and keeps its base from terminating while idle.
//
//   Q1. Handlers run one at a time and in order. They are resumptions, which no bound applies to.
//   Q2. The queue is *active* while a handler is queued or runs, an `operation` is pending, a task
//       waits for it, or more work is expected. It is then one unfinished job of its host, and
//       keeps itself alive. Otherwise it does not touch the host.
//   Q3. Only becoming active is like admission: it fails after a shutdown, unless the caller is
//       part of a job of the host.
//   Q4. Once the host is stopped, expected work no longer counts. Operations are cancelled too, and
//       the guest loop is no longer served, but not while a task waits: that passes on its own
//       cancellation, unless it is shielded.

#include <memory>
#include <optional>
#include <stop_token>

#include <weft/coro/detail/intrusive_list.hpp>
#include <weft/detail/guest_loop.hpp>
#include <weft/detail/job_state.hpp>

namespace weft {
class executor;
}

namespace weft::detail {

class executor_core;

/// Every member may be called from any thread.
class handler_queue final : public job_state, public std::enable_shared_from_this<handler_queue> {
 public:
  /// A task that runs on the host beside the handlers, and then a handler: its `work::run`.
  class operation : public work, public list_hook<operation>, private task_owner {
   public:
    void cancel() noexcept { node_.request_stop(); }

   protected:
    /// `subject` is for `cancel_operations`.
    operation(handler_queue& queue, const void* subject) noexcept;
    ~operation() = default;

    status ended_;

   private:
    friend handler_queue;

    void task_failed(status failure) noexcept final { ended_ = std::move(failure); }
    void task_ended() noexcept final;

    handler_queue& queue_;
    const void* subject_;
    stop_node node_;
  };

  explicit handler_queue(executor& host);
  /// On the executor of the calling task. Throws `std::logic_error` if there is none.
  handler_queue();
  ~handler_queue() override;

  // These fail as in Q3, and then have no effect.

  [[nodiscard]] bool post(work& handler) noexcept;
  /// Like `post`, but runs it at once if the queue is idle and the caller is on the host.
  [[nodiscard]] bool dispatch(work& handler) noexcept;
  [[nodiscard]] bool start_operation(operation& pending, frame& task) noexcept;
  [[nodiscard]] bool add_waiting_task() noexcept;

  /// For a task that waits for it, and that a stop of the host would not reach: what tells of that
  /// stop. Empty for a task of the host.
  [[nodiscard]] std::stop_token stop_token_for_caller() noexcept;

  void remove_waiting_task() noexcept;
  void add_expected_work() noexcept;
  void remove_expected_work() noexcept;
  void cancel_operations(const void* subject) noexcept;

  /// Whether the caller is one of its handlers.
  [[nodiscard]] bool is_current() const noexcept { return this_thread.scope == this; }

  /// Whether its handlers run on the caller's threads.
  [[nodiscard]] bool shares_callers_threads() const noexcept;

  /// That of the executor whose threads it runs on. From now on it is served as in Q2 and Q4.
  guest_loop& guest(guest_loop::factory make);

 private:
  class change;

  struct stop_observer {
    void operator()() const noexcept;
    handler_queue* queue;
  };

  explicit handler_queue(executor_core& host);

  void run_turn(work_list handlers) noexcept;
  void finish(operation& ended) noexcept;

  [[nodiscard]] bool is_coroutine() const noexcept override { return true; }
  frame* invoke() override { return nullptr; }
  void release_captures() noexcept override {}
  void* result() noexcept override { return nullptr; }

  executor_core& core_;
  executor_core& thread_owner_;
  std::weak_ptr<void> core_lifetime_;

  futex_mutex queue_lock_;  // Guards the next group.
  work_list handlers_;
  intrusive_list<operation> operations_;
  int waiting_tasks_ = 0;
  int expected_work_ = 0;
  bool has_turn_ = false;
  bool is_refused_ = false;
  bool uses_guest_ = false;
  std::shared_ptr<handler_queue> while_active_;
  std::shared_ptr<guest_loop> guest_;

  /// Unlike the job's own node, it keeps its token from one active spell to the next.
  stop_node observed_;
  std::optional<std::stop_callback<stop_observer>> on_stop_;
};

}  // namespace weft::detail
