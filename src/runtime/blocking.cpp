#include "runtime/blocking.hpp"

#include <atomic>
#include <stdexcept>
#include <string>

#include "runtime/worker_context.hpp"

namespace weft::detail {
namespace {

constinit futex_mutex manual_lock;
constinit intrusive_list<manual_registration> registrations;
// Saves the lock. Relaxed: a thread only needs to see what it added itself.
constinit std::atomic<int> manual_count{0};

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
  if (target != nullptr && manual_registration::needs_this_thread(target)) {
    refuse(call, " would wait for ever: nothing runs the test_executor", target->name(),
           "Use block_on, or call run_until_idle or advance first.");
  }
}

bool could_block_for(const scheduler* target) noexcept {
  return !is_work_stealing_worker() && !is_thread_of(target) &&
         !manual_registration::needs_this_thread(target);
}

void require_not_blocked_below(const scheduler_base& target) {
  if (current_context == nullptr) return;
  require_other_thread("sync_wait", current_context->outer, target.thread_owner());
  require_other_thread("sync_wait", current_context->outer, target.outermost_strand());
}

void require_free_thread(const scheduler* target, const future_state* awaited) {
  if (current_context == nullptr || current_context->outer == nullptr) return;
  if (&current_context->owner == target || !is_alone_in_its_job(*this_thread.node)) return;
  require_other_thread("sync_wait", current_context->outer, target);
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

manual_registration::manual_registration(const scheduler& target) noexcept
    : list_hook{}, target_(&target) {
  const lock_guard guard(manual_lock);
  registrations.push_back(*this);
  manual_count.fetch_add(1, std::memory_order_relaxed);
}

manual_registration::~manual_registration() {
  const lock_guard guard(manual_lock);
  registrations.remove(*this);
  manual_count.fetch_sub(1, std::memory_order_relaxed);
}

bool manual_registration::needs_this_thread(const scheduler* target) noexcept {
  if (manual_count.load(std::memory_order_relaxed) == 0) return false;
  const lock_guard guard(manual_lock);
  for (const auto* each = registrations.front(); each != nullptr;
       each = registrations.next(*each)) {
    if (each->target_ == target) return each->runner_ == std::this_thread::get_id();
  }
  return false;
}

}  // namespace weft::detail
