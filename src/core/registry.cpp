#include "core/registry.hpp"

#include <atomic>
#include <thread>

#include "core/executor_core.hpp"

namespace weft::detail::registry {
namespace {

constinit futex_mutex lock;
constinit intrusive_list<executor_core> executors;
// Relaxed: a thread only needs to see what it added itself.
constinit std::atomic<int> hand_run_count{0};

}  // namespace

void add(executor_core& core, bool run_by_hand) noexcept {
  const lock_guard guard(lock);
  executors.push_back(core);
  if (!run_by_hand) return;
  core.hand_runner = std::this_thread::get_id();
  hand_run_count.fetch_add(1, std::memory_order_relaxed);
}

void remove(executor_core& core) noexcept {
  const lock_guard guard(lock);
  executors.remove(core);
  if (core.hand_runner != std::thread::id()) hand_run_count.fetch_sub(1, std::memory_order_relaxed);
}

void for_each(const std::function<void(executor_core&)>& visit) {
  const lock_guard guard(lock);
  for (auto* core = executors.front(); core != nullptr; core = executors.next(*core)) visit(*core);
}

bool needs_this_thread(const scheduler* target) noexcept {
  if (hand_run_count.load(std::memory_order_relaxed) == 0) return false;
  bool found = false;
  for_each([&](const executor_core& core) {
    found = found || (&core == target && core.hand_runner == std::this_thread::get_id());
  });
  return found;
}

}  // namespace weft::detail::registry
