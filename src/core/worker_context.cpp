#include "core/worker_context.hpp"

#include <stdexcept>
#include <string>
#include <utility>

#include <weft/coro/detail/frame_cache.hpp>

#include "core/executor_core.hpp"
#include "core/registry.hpp"

namespace weft::detail {
namespace {

/// How much of a thread's stack nested tasks may fill before it unwinds (rule 9).
constexpr std::uintptr_t nesting_budget = std::uintptr_t{32} * 1024;

[[noreturn]] void refuse(const char* call, const char* why, std::string_view name,
                         const char* fix) {
  throw std::logic_error("weft: " + std::string(call) + why + " '" + std::string(name) + "'. " +
                         fix);
}

void require_other_thread(const char* call, const worker_context* first, const scheduler* target) {
  for (const worker_context* each = first; each != nullptr; each = each->outer) {
    if (&each->core == target && target->concurrency() == 1) {
      refuse(call, " would wait for ever: it blocks the only thread of", target->name(),
             "Use co_await in a task, or give the pool more threads.");
    }
  }
}

}  // namespace

constinit thread_local worker_context* current_context = nullptr;

worker_context::worker_context(executor_core& owner, unsigned shard, driver* polled,
                               void* worker) noexcept
    : core(owner),
      shard(shard),
      own_driver(polled),
      worker(worker),
      outer(std::exchange(current_context, this)),
      saved_(std::exchange(this_thread, {})) {
  this_thread.home = &owner;
  this_thread.stack_limit = stack_position() - nesting_budget;
  if (outer == nullptr) free_frames.open();
}

worker_context::~worker_context() {
  if (outer == nullptr) free_frames.close();
  this_thread = saved_;
  current_context = outer;
}

bool is_thread_of(const scheduler* core) noexcept {
  for (const worker_context* each = current_context; each != nullptr; each = each->outer) {
    if (&each->core == core) return true;
  }
  return false;
}

void require_may_block(const char* call, const scheduler* target) {
  if (this_thread.deque != nullptr) {
    refuse(call, " would block a worker of the work-stealing pool", this_thread.home->name(),
           "Use co_await there, or move the call to a thread_pool with run().");
  }
  require_other_thread(call, current_context, target);
  if (target != nullptr && registry::needs_this_thread(target)) {
    refuse(call, " would wait for ever: nothing runs the test_executor", target->name(),
           "Use block_on, or call run_until_idle or advance first.");
  }
}

void require_not_blocked_below(const char* call, const executor_core& target) {
  if (current_context != nullptr) require_other_thread(call, current_context->outer, &target);
}

}  // namespace weft::detail
