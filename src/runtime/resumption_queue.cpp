#include "runtime/resumption_queue.hpp"

namespace weft::detail {

void resumption_queue::push_yielded(work& task, const fork_queue::tree_ref& tree) noexcept {
  forks_.record_yield(task, tree);
  push(task);
}

work* resumption_queue::pop(fork_queue::tree_ref& tree) noexcept {
  forks_next_ = !forks_next_;
  const bool takes_fork = posted_.empty() || (forks_next_ && !forks_.empty());
  return takes_fork ? forks_.pop(tree) : forks_.restore_tree(posted_.pop_front(), tree);
}

}  // namespace weft::detail
