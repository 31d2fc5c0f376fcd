#include "runtime/fork_queue.hpp"

#include <new>
#include <utility>

namespace weft::detail {
namespace {

/// Now and then a task that yields does leave its tree, or a loop that yields and forks would
/// keep burying its siblings. A prime, so that no short loop falls in step with it.
constexpr unsigned yields_until_new_tree = 251;

}  // namespace

void fork_queue::push(work& fork, tree_ref& current) noexcept {
  if (current == nullptr || (!current->forks.empty() && current->queue != this)) {
    current = begin_tree();
  }
  if (current->forks.empty()) {
    current->queue = this;
    current->self = current;
    trees_.push_back(*current);
  }
  current->forks.push_front(fork);
  if (current.get() == &overflow_) current.reset();
}

work* fork_queue::pop_within_tree(tree_ref& current) noexcept {
  tree* const next = trees_.pop_front();
  if (next == nullptr) return nullptr;
  work* const fork = next->forks.pop_front();
  if (next->forks.empty()) {
    current = std::move(next->self);
  } else {
    current = next->self;
    trees_.push_back(*next);
  }
  if (next == &overflow_) current.reset();
  return fork;
}

work* fork_queue::pop(tree_ref& current) noexcept {
  work* const fork = pop_within_tree(current);
  // One fork in 256 leaves its tree, or a loop that only forks would bury its siblings. Which one
  // is left to chance: a fixed period could always miss the last fork of a round.
  random_ = (random_ * 1'664'525U) + 1'013'904'223U;
  if (fork != nullptr && random_ >> 24U == 0) current.reset();
  return fork;
}

void fork_queue::record_yield(const work& task, const tree_ref& current) noexcept {
  if (current == nullptr || ++current->yields % yields_until_new_tree == 0) return;
  try {
    yielded_.push_back({.task = &task, .from = current});
  } catch (const std::bad_alloc&) {
    return;  // It comes back as a woken task does.
  }
}

work* fork_queue::restore_tree(work* item, tree_ref& current) noexcept {
  if (!yielded_.empty() && yielded_.front().task == item) {
    current = std::move(yielded_.front().from);
    yielded_.pop_front();
  }
  return item;
}

fork_queue::tree_ref fork_queue::begin_tree() noexcept {
  try {
    return std::make_shared<tree>();
  } catch (const std::bad_alloc&) {
    return {tree_ref(), &overflow_};  // Owns nothing.
  }
}

}  // namespace weft::detail
