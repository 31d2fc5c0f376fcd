#include "executor/strand_list.hpp"

#include <mutex>

#include "executor/executor_core.hpp"

namespace weft::detail {

void strand_list::add(entry& added) noexcept {
  const lock_guard guard(lock_);
  entries_.push_back(added);
}

void strand_list::remove(entry& removed) noexcept {
  const lock_guard guard(lock_);
  entries_.remove(removed);
}

bool strand_list::empty() const noexcept {
  const lock_guard guard(lock_);
  return entries_.empty();
}

void strand_list::for_each(const std::function<void(executor_core&)>& visit) noexcept {
  entry place(nullptr);
  std::unique_lock guard(lock_);
  for (entry* each = entries_.front(); each != nullptr;) {
    intrusive_list<entry>::insert_after(*each, place);
    if (executor_core* const strand = each->strand) {
      const keep_alive_guard alive(*strand);
      guard.unlock();
      visit(*strand);
    }
    if (!guard.owns_lock()) guard.lock();
    each = entries_.next(place);
    entries_.remove(place);
  }
}

}  // namespace weft::detail
