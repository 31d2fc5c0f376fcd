#include "runtime/blocking.hpp"

#include <stdexcept>
#include <string>

#include "runtime/driver.hpp"
#include "runtime/manual_registration.hpp"
#include "runtime/worker_context.hpp"

namespace weft::detail {
namespace {

using role = manual_registration::role;

[[noreturn]] void refuse(const char* call, const char* why, std::string_view name,
                         const char* fix) {
  throw std::logic_error("weft: " + std::string(call) + why + " '" + std::string(name) + "'. " +
                         fix);
}

void require_other_thread(const char* call, const worker_context* first, const scheduler* target) {
  for (const worker_context* each = first; each != nullptr; each = each->outer) {
    if (&each->owner == target && target->concurrency() == 1) {
      refuse(call, " would wait for ever: it blocks the only thread of", target->name(),
             "Use co_await in a task, or give the pool more threads.");
    }
    if (target != nullptr && each->strand == target) {
      refuse(call, " would wait for ever: it holds up the strand that it waits for, on",
             target->name(), "Use co_await in a task.");
    }
  }
}

[[noreturn]] void refuse_last_free_thread(const char* call, const scheduler& target) {
  refuse(call, " would wait for ever: it blocks the last free thread of", target.name(),
         "Use co_await in a task, or raise core_threads, or choose growth::threads_first.");
}

[[noreturn]] void refuse_thread_of_loop(const char* call, const scheduler& loop) {
  refuse(call, " would wait for ever: it blocks the thread that runs the run_loop", loop.name(),
         "Spawn a task on that loop, and use co_await there.");
}

/// Whether `node` is a shield, or only gives other task-local values.
bool stops_nothing(stop_node& node) noexcept {
  return node.kind() == link_kind::shield ||
         (node.kind() == link_kind::cancel_scope &&
          node.context().locals() != node.parent()->context().locals());
}

bool is_alone_in_its_job(stop_node& task) noexcept {
  stop_node* above = &task;
  while (stops_nothing(*above)) above = above->parent();
  return above->kind() == link_kind::job;
}

bool is_in_sync_wait() noexcept {
  const driver* const own = current_context->own_driver;
  return own != nullptr && own->threads() == polled_by::one_caller;
}

/// Null unless this is a thread of a `thread_pool`.
const worker_context* context_in_thread_pool() noexcept {
  const worker_context* context = current_context;
  while (context != nullptr && context->worker == nullptr) context = context->outer;
  return context;
}

}  // namespace

void require_may_block(const char* call, const scheduler* target) {
  if (is_work_stealing_worker()) {
    refuse(call, " would block a worker of the work-stealing pool", this_thread.home->name(),
           "Use co_await there, or move the call to a thread_pool with run().");
  }
  require_other_thread(call, current_context, target);
  const role own = target != nullptr ? manual_registration::role_for(target) : role::none;
  if (own == role::runs_loop) refuse_thread_of_loop(call, *target);
  if (own == role::runs_test_executor) {
    refuse(call, " would wait for ever: nothing runs the test_executor", target->name(),
           "Use block_on, or call run_until_idle or advance first.");
  }
}

bool could_block_for(const scheduler* target) noexcept {
  return !is_work_stealing_worker() && !is_thread_of(target) &&
         !manual_registration::lacks_other_thread(target);
}

void require_not_blocked_below(const scheduler_base& target) {
  if (current_context == nullptr || !current_context->holds_thread) return;
  require_other_thread("sync_wait", current_context->outer, target.thread_owner());
  require_other_thread("sync_wait", current_context->outer, target.outermost_strand());
}

void require_free_thread(const scheduler* target, const future_state* awaited) {
  if (current_context == nullptr || !current_context->holds_thread) return;
  if (current_context->outer == nullptr && !is_in_sync_wait()) return;
  if (&current_context->owner == target || !is_alone_in_its_job(*this_thread.node)) return;
  require_other_thread("sync_wait", current_context->outer, target);
  if (target != nullptr && manual_registration::role_for(target) == role::runs_loop) {
    refuse_thread_of_loop("sync_wait", *target);
  }
  const worker_context* const thread = context_in_thread_pool();
  if (thread != nullptr && &thread->owner == target &&
      !thread->owner.can_do_without_caller(awaited)) {
    refuse_last_free_thread("sync_wait", *target);
  }
}

void set_thread_parked(bool is_parked) noexcept {
  if (const worker_context* const thread = context_in_thread_pool()) {
    thread->owner.set_parked(thread->worker, is_parked);
  }
}

blocking_call::blocking_call(const char* call, const scheduler* target, const future_state& awaited,
                             until end, const std::stop_token& stop)
    : target(target),
      awaited(awaited),
      end(end),
      stop(stop),
      pool_thread_(context_in_thread_pool()) {
  if (pool_thread_ != nullptr &&
      !pool_thread_->owner.try_begin_blocking(pool_thread_->worker, *this)) {
    refuse_last_free_thread(call, pool_thread_->owner);
  }
}

blocking_call::~blocking_call() {
  if (pool_thread_ != nullptr) pool_thread_->owner.end_blocking(pool_thread_->worker);
}

}  // namespace weft::detail
