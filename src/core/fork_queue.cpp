#include "core/fork_queue.hpp"

#include <new>
#include <utility>

namespace weft::detail {

void fork_queue::push(work& fork, tree_ref& current) noexcept {
  if (current == nullptr) current = begin_tree();
  if (current->forks.empty()) {
    current->self = current;
    trees_.push_back(*current);
  }
  current->forks.push_front(fork);
}

work* fork_queue::pop(tree_ref& current) noexcept {
  tree* const next = trees_.pop_front();
  if (next == nullptr) return nullptr;
  work* const fork = next->forks.pop_front();
  if (next->forks.empty()) {
    current = std::move(next->self);
  } else {
    current = next->self;
    trees_.push_back(*next);
  }
  return fork;
}

fork_queue::tree_ref fork_queue::begin_tree() noexcept {
  try {
    return std::make_shared<tree>();
  } catch (const std::bad_alloc&) {
    return {tree_ref(), &overflow_};  // Owns nothing.
  }
}

}  // namespace weft::detail
