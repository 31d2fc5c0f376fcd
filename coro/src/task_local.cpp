#include <algorithm>
#include <utility>
#include <vector>

#include <weft/coro/task_local.hpp>

namespace weft::detail {

/// A flat copy for each `with`, not a chain: a job that starts its own successor with a new value
/// would keep every old one alive.
class local_values {
 public:
  struct entry {
    std::uint64_t id;
    std::shared_ptr<const void> value;
  };

  std::vector<entry> entries;
};

const void* local_key::find() const noexcept {
  const shared_locals* const locals = current_locals();
  if (locals == nullptr) return nullptr;
  const auto& entries = (*locals)->entries;
  const auto found =
      std::ranges::find(entries, id_.load(std::memory_order_relaxed), &local_values::entry::id);
  return found != entries.end() ? found->value.get() : nullptr;
}

shared_locals local_key::bind(std::shared_ptr<const void> value) const {
  static constinit std::atomic<std::uint64_t> next_id{1};  // Relaxed: only the count matters.
  if (std::uint64_t unset = 0; id_.load(std::memory_order_relaxed) == unset) {
    id_.compare_exchange_strong(unset, next_id.fetch_add(1, std::memory_order_relaxed),
                                std::memory_order_relaxed);
  }
  const std::uint64_t id = id_.load(std::memory_order_relaxed);

  auto bound = std::make_shared<local_values>();
  bound->entries.push_back({.id = id, .value = std::move(value)});
  if (const shared_locals* const outer = current_locals()) {
    for (const local_values::entry& each : (*outer)->entries) {
      if (each.id != id) bound->entries.push_back(each);
    }
  }
  return bound;
}

locals_scope::locals_scope(shared_locals locals) noexcept
    : context_{.job = current_task_context().job(), .locals = std::move(locals)},
      scope_(link_kind::cancel_scope,
             context_.locals != nullptr ? task_context(context_) : task_context(context_.job)) {}

}  // namespace weft::detail
