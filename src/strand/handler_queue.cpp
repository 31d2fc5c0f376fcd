#include <exception>
#include <stdexcept>
#include <utility>

#include <weft/coro/detail/tracer.hpp>
#include <weft/detail/handler_queue.hpp>

#include "executor/executor_core.hpp"
#include "jobs/job_metadata.hpp"

namespace weft::detail {
namespace {

executor_core& callers_executor() {
  if (this_thread.home == nullptr) {
    throw std::logic_error(
        "weft: the caller is on no executor. Name one, as in weft::asio_executor(pool).");
  }
  return static_cast<executor_core&>(*this_thread.home);
}

}  // namespace

/// Holds the lock. As it ends, it draws the consequences of what has changed (Q2, Q4), and those
/// that may run other code after it has let go.
class handler_queue::change {
 public:
  explicit change(handler_queue& queue) noexcept : queue_(queue), host_(queue.core_) {
    queue_.queue_lock_.lock();
  }
  change(const change&) = delete;
  change& operator=(const change&) = delete;

  ~change() {
    std::shared_ptr<handler_queue> was_active;
    stop_batch stops;
    const bool needs_turn = !queue_.handlers_.empty() && !std::exchange(queue_.has_turn_, true);
    if (queue_.while_active_ != nullptr) {
      if (queue_.stop_requested()) pass_stop_on(stops);
      const bool stays_active = is_needed();
      use_guest(stays_active && (queue_.waiting_tasks_ > 0 || !queue_.stop_requested()));
      if (!stays_active) was_active = deactivate();
    }
    queue_.queue_lock_.unlock();

    if (needs_turn) {
      trace_post(queue_);
      host_.post_woken(queue_);
    }
    if (finishes_work_) {
      const keep_alive_guard alive(host_);
      host_.work_finished();
    }
  }

  bool try_activate() noexcept {
    if (queue_.while_active_ != nullptr) return true;
    if (!try_start_work()) {
      // After a stop, that is just what was asked for.
      if (!queue_.stop_requested()) {
        queue_.metadata().errors->warn(topic::rejection, "is shut down, and drops an Asio handler");
      }
      return false;
    }
    host_.counters().own_shard().count_begun(queue_);
    if (!host_.try_provide_thread()) {
      host_.counters().own_shard().uncount(queue_);
      finishes_work_ = true;
      host_.log().warn(topic::rejection, "has no thread, and drops an Asio handler");
      return false;
    }
    queue_.attach(host_.stop_root());
    queue_.while_active_ = queue_.shared_from_this();
    return true;
  }

  /// True if the caller must now `run_turn`, without the lock.
  bool try_take_turn() noexcept {
    return this_thread.home == &host_ && !std::exchange(queue_.has_turn_, true);
  }

 private:
  bool try_start_work() noexcept {
    if (queue_.core_lifetime_.expired()) return false;
    const bool is_inside = task_belongs_to(host_);
    // Expected work does not hold a host that has stopped or refused it, which may be going.
    if (!is_inside && (queue_.is_refused_ || queue_.stop_requested())) return false;
    host_.lifecycle().work_started();  // First: a shutdown either sees this, or is seen.
    if (is_inside || !host_.is_shutdown()) return true;
    queue_.is_refused_ = finishes_work_ = true;
    return false;
  }

  void pass_stop_on(stop_batch& stops) noexcept {
    if (queue_.waiting_tasks_ > 0) return;
    const intrusive_list<operation>& pending = queue_.operations_;
    for (operation* each = pending.front(); each != nullptr; each = pending.next(*each)) {
      each->node_.request_stop(stops);
    }
  }

  [[nodiscard]] bool is_needed() const noexcept {
    return queue_.has_turn_ || !queue_.operations_.empty() || queue_.waiting_tasks_ > 0 ||
           (queue_.expected_work_ > 0 && !queue_.stop_requested());
  }

  void use_guest(bool uses) noexcept {
    if (queue_.guest_ == nullptr || std::exchange(queue_.uses_guest_, uses) == uses) return;
    if (uses) {
      queue_.guest_->add_user(queue_.thread_owner_);
    } else {
      queue_.guest_->remove_user();
    }
  }

  std::shared_ptr<handler_queue> deactivate() noexcept {
    queue_.detach();
    host_.counters().own_shard().uncount(queue_);
    finishes_work_ = true;
    return std::move(queue_.while_active_);
  }

  handler_queue& queue_;
  executor_core& host_;
  bool finishes_work_ = false;
};

handler_queue::operation::operation(handler_queue& queue, const void* subject) noexcept
    : work{}, queue_(queue), subject_(subject), node_(link_kind::shield, queue.context()) {}

void handler_queue::operation::task_ended() noexcept {
  this_thread.node = this_thread.scope = nullptr;
  node_.detach();
  queue_.finish(*this);
}

void handler_queue::stop_observer::operator()() const noexcept { const change locked(*queue); }

handler_queue::handler_queue(executor& host) : handler_queue(executor::core_of(host)) {}

handler_queue::handler_queue() : handler_queue(callers_executor()) {}

handler_queue::handler_queue(executor_core& host)
    : job_state({.name = "asio"}),
      core_(host),
      thread_owner_(static_cast<executor_core&>(*host.thread_owner())),
      core_lifetime_(host.lifecycle().lifetime()),
      observed_(link_kind::cancel_scope, task_context(this)) {
  require_same_copy(host, *this);
  inherit_from_caller();
  set_host(&host);
  metadata().errors = host.shared_log();
  run = [](work& item) noexcept {
    auto& self = static_cast<handler_queue&>(item);
    work_list handlers;
    {
      const lock_guard guard(self.queue_lock_);
      std::swap(handlers, self.handlers_);
    }
    self.run_turn(handlers);
  };
  on_stop_.emplace(observed_.token(), stop_observer{this});
  observed_.attach(*this);
}

handler_queue::~handler_queue() {
  on_stop_.reset();
  observed_.detach();
}

void handler_queue::run_turn(work_list handlers) noexcept {
  const trace_slice slice(*this);
  stop_node* const node = std::exchange(this_thread.node, this);
  stop_node* const scope = std::exchange(this_thread.scope, this);
  while (work* const each = handlers.pop_front()) each->run(*each);
  this_thread.node = node;
  this_thread.scope = scope;
  const change locked(*this);
  has_turn_ = false;
}

bool handler_queue::post(work& handler) noexcept {
  change locked(*this);
  if (!locked.try_activate()) return false;
  handlers_.push_back(handler);
  return true;
}

bool handler_queue::dispatch(work& handler) noexcept {
  work_list now;
  {
    change locked(*this);
    if (!locked.try_activate()) return false;
    (locked.try_take_turn() ? now : handlers_).push_back(handler);
  }
  if (!now.empty()) run_turn(now);
  return true;
}

bool handler_queue::start_operation(operation& pending, frame& task) noexcept {
  {
    change locked(*this);
    if (!locked.try_activate()) return false;
    pending.node_.attach(*this);
    operations_.push_back(pending);
  }
  task.parent = &pending;
  task.node = &pending.node_;
  task.home = &core_;
  trace_post(task);
  task.wake();
  return true;
}

void handler_queue::finish(operation& ended) noexcept {
  work_list now;
  {
    change locked(*this);
    operations_.remove(ended);
    (locked.try_take_turn() ? now : handlers_).push_back(ended);
  }
  if (!now.empty()) run_turn(now);
}

bool handler_queue::add_waiting_task() noexcept {
  change locked(*this);
  if (!locked.try_activate()) return false;
  ++waiting_tasks_;
  return true;
}

std::stop_token handler_queue::stop_token_for_caller() noexcept {
  note_wait_for(&thread_owner_);
  if (task_belongs_to(core_)) return {};
  if (!stop_requested()) return observed_.token();
  std::stop_source stopped;  // `observed_` has missed a stop that came while it was not active.
  stopped.request_stop();
  return stopped.get_token();
}

void handler_queue::remove_waiting_task() noexcept {
  const change locked(*this);
  --waiting_tasks_;
}

void handler_queue::add_expected_work() noexcept {
  change locked(*this);
  ++expected_work_;
  locked.try_activate();
}

void handler_queue::remove_expected_work() noexcept {
  const change locked(*this);
  --expected_work_;
}

void handler_queue::cancel_operations(const void* subject) noexcept {
  stop_batch stops;
  const lock_guard guard(queue_lock_);
  for (operation* each = operations_.front(); each != nullptr; each = operations_.next(*each)) {
    if (each->subject_ == subject) each->node_.request_stop(stops);
  }
}

bool handler_queue::shares_callers_threads() const noexcept {
  return context_in(&thread_owner_) != nullptr;
}

guest_loop& handler_queue::guest(guest_loop::factory make) {
  const change locked(*this);
  if (guest_ == nullptr) {
    guest_ = core_lifetime_.expired() ? make() : thread_owner_.lifecycle().guest(make);
  }
  return *guest_;
}

}  // namespace weft::detail
