#pragma once

// The forks of an executor that has no deques.
//
// A *tree* is what descends from one new job or woken task. Within it the newest fork goes first,
// which keeps memory in proportion to its depth. Trees take turns: on one stack for all, a long
// computation would bury the forks of the others until it ends.

#include <cstdint>
#include <list>
#include <memory>

#include <weft/coro/detail/intrusive_list.hpp>
#include <weft/coro/detail/work.hpp>

namespace weft::detail {

/// For one thread at a time. A `tree_ref` may be dropped anywhere.
class fork_queue {
  struct tree;

 public:
  /// The tree of the item that a thread runs. Null until a job or a woken task first forks.
  using tree_ref = std::shared_ptr<tree>;

  [[nodiscard]] bool empty() const noexcept { return trees_.empty(); }

  /// Adds `fork` to `current`, which begins here if it is null or another queue's.
  void push(work& fork, tree_ref& current) noexcept;
  /// Returns the next fork and sets `current` to its tree, or returns null.
  work* pop_within_tree(tree_ref& current) noexcept;
  /// The same, but now and then the fork begins a tree of its own.
  work* pop(tree_ref& current) noexcept;

  /// For a task that yields into the executor's FIFO. It mostly stays in its tree, or
  /// recursion that yields at each level would unfold breadth-first.
  void record_yield(const work& task, const tree_ref& current) noexcept;
  /// For whatever leaves that FIFO, or null. Returns `item`, and sets `current` if it was
  /// remembered.
  work* restore_tree(work* item, tree_ref& current) noexcept;

 private:
  struct tree : list_hook<tree> {
    work_list forks;
    unsigned yields = 0;
    /// Keeps it alive while it is in `trees_`.
    tree_ref self;
    /// The one that lists it meanwhile. An executor may have several.
    const fork_queue* queue = nullptr;
  };

  struct yielded_task {
    const work* task;
    tree_ref from;
  };

  tree_ref begin_tree() noexcept;

  intrusive_list<tree> trees_;       // Those that have forks.
  std::list<yielded_task> yielded_;  // In the order of the FIFO.
  std::uint32_t random_ = 0;
  /// Shared by new trees for as long as there is no memory. No caller gets a `tree_ref` to it.
  tree overflow_{};
};

}  // namespace weft::detail
