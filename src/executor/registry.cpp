#include "executor/registry.hpp"

#include "executor/executor_core.hpp"

namespace weft::detail::registry {
namespace {

constinit futex_mutex lock;
constinit intrusive_list<executor_core> executors;

}  // namespace

void add(executor_core& core) noexcept {
  const lock_guard guard(lock);
  executors.push_back(core);
}

void remove(executor_core& core) noexcept {
  const lock_guard guard(lock);
  executors.remove(core);
}

void for_each(const std::function<void(executor_core&)>& visit) {
  const lock_guard guard(lock);
  for (auto* core = executors.front(); core != nullptr; core = executors.next(*core)) visit(*core);
}

}  // namespace weft::detail::registry
