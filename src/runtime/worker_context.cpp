#include "runtime/worker_context.hpp"

#include <cstdint>
#include <utility>

#include <weft/coro/detail/frame_cache.hpp>

namespace weft::detail {
namespace {

/// How much of a thread's stack nested tasks may fill before it unwinds.
constexpr std::uintptr_t nesting_budget = std::uintptr_t{32} * 1024;

}  // namespace

constinit thread_local worker_context* current_context = nullptr;

worker_context::worker_context(scheduler_base& owner, unsigned shard, driver* polled,
                               void* worker) noexcept
    : owner(owner),
      shard(shard),
      own_driver(polled),
      worker(worker),
      outer(std::exchange(current_context, this)),
      saved_(std::exchange(this_thread, {})) {
  this_thread.home = &owner;
  this_thread.shuffles = saved_.shuffles;
  this_thread.stack_limit = stack_position() - nesting_budget;
  if (outer == nullptr) free_frames.open();
}

worker_context::~worker_context() {
  if (outer == nullptr) free_frames.close();
  saved_.shuffles = this_thread.shuffles;
  this_thread = saved_;
  current_context = outer;
}

bool is_thread_of(const scheduler* owner) noexcept {
  for (const worker_context* each = current_context; each != nullptr; each = each->outer) {
    if (&each->owner == owner) return true;
  }
  return false;
}

bool is_pool_thread() noexcept {
  for (const worker_context* each = current_context; each != nullptr; each = each->outer) {
    if (each->worker != nullptr || each->is_work_stealing) return true;
  }
  return false;
}

}  // namespace weft::detail
