#include "executor/registry.hpp"

#include "executor/executor_core.hpp"

namespace weft::detail::registry {
namespace {

/// Held for a whole walk, and taken first.
constinit futex_mutex walk_lock;
constinit futex_mutex lock;
constinit intrusive_list<executor_core> executors;
/// It may be left over from a walk that threw, which only sends a `remove` the long way.
constinit const executor_core* visited = nullptr;

/// Marks the executor after `previous`, or the first, as visited.
executor_core* visit_next(executor_core* previous) noexcept {
  const lock_guard guard(lock);
  executor_core* const next = previous != nullptr ? executors.next(*previous) : executors.front();
  visited = next;
  return next;
}

}  // namespace

void add(executor_core& core) noexcept {
  const lock_guard guard(lock);
  executors.push_back(core);
}

void remove(executor_core& core) noexcept {
  {
    const lock_guard guard(lock);
    if (visited != &core) {
      executors.remove(core);
      return;
    }
  }
  const lock_guard walk_is_over(walk_lock);
  const lock_guard guard(lock);
  executors.remove(core);
}

void for_each(const std::function<void(executor_core&)>& visit) {
  const lock_guard guard(walk_lock);
  for (auto* core = visit_next(nullptr); core != nullptr; core = visit_next(core)) visit(*core);
}

}  // namespace weft::detail::registry
