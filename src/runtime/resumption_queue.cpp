#include "runtime/resumption_queue.hpp"

namespace weft::detail {

void resumption_queue::push_yielded(work& task, const fork_queue::tree_ref& tree) noexcept {
  forks_.record_yield(task, tree);
  push(task);
}

work* resumption_queue::pop(fork_queue::tree_ref& tree) noexcept {
  forks_next_ = !forks_next_;
  const bool takes_fork = posted_.empty() || (forks_next_ && !forks_.empty());
  if (takes_fork) return forks_.pop(tree);
  --size_;
  ++pops_;
  return forks_.restore_tree(posted_.pop_front(), tree);
}

std::int64_t resumption_queue::take_if(work_filter filter, work_list& taken) noexcept {
  pops_ += static_cast<std::uint32_t>(size_);
  const std::int64_t count = move_if(filter, posted_, taken);
  size_ -= count;
  return count;
}

}  // namespace weft::detail
