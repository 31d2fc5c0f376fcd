#pragma once

#include <cstdint>

#include <weft/coro/detail/work.hpp>

#include "runtime/fork_queue.hpp"
#include "runtime/ready_queue.hpp"

namespace weft::detail {

/// Work that is inside an executor without deques: a FIFO of posted work, and forks. The two take
/// turns, so neither starves. For one thread at a time. `tree` is that of the item that the caller
/// runs, or is about to.
class resumption_queue {
 public:
  [[nodiscard]] bool empty() const noexcept { return posted_.empty() && forks_.empty(); }

  void push(work& item) noexcept {
    posted_.push_back(item);
    ++size_;
  }
  void push_yielded(work& task, const fork_queue::tree_ref& tree) noexcept;
  void push_fork(work& child, fork_queue::tree_ref& tree) noexcept { forks_.push(child, tree); }
  /// Null if it is empty.
  work* pop(fork_queue::tree_ref& tree) noexcept;
  /// Moves the posted items that `filter` accepts to the end of `taken`, in their order. Returns
  /// their number.
  std::int64_t take_if(work_filter filter, work_list& taken) noexcept;
  /// Visits some of the posted items. True at the end.
  bool step(fifo_cursor& cursor, const work_visitor& visit) const noexcept {
    return cursor.step(posted_, size_, pops_, visit);
  }

 private:
  work_list posted_;
  std::int64_t size_ = 0;  // These two are of `posted_`.
  std::uint32_t pops_ = 0;
  fork_queue forks_;
  bool forks_next_ = true;
};

}  // namespace weft::detail
