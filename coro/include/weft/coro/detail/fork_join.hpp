#pragma once

#include <coroutine>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <span>
#include <utility>

#include <weft/coro/detail/awaiter.hpp>
#include <weft/coro/detail/join.hpp>

namespace weft::detail {

// The two ways to hand children to a fork. `take` gives them in order. It reads nothing of a later
// child, which a thief may have freed.

/// Quicker to walk, but somebody must hold the array.
struct adjacent_children {
  frame& take() noexcept {
    --count;
    return **first++;
  }

  frame* const* first;
  std::size_t count;
};

/// Linked through their own frames.
struct linked_children {
  frame& take() noexcept {
    --count;
    return static_cast<frame&>(*std::exchange(first, first->next));
  }

  work* first;
  std::size_t count;
};

/// The awaiter behind `when_all`: offers all children but the first to thieves, then runs as
/// nested calls those that are left.
class fork_join : public group_join, public native_awaiter {
 public:
  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> parent,
                     std::source_location where = std::source_location::current()) noexcept {
    return suspend_parent(frame_of(parent), where);
  }

  /// Ends the fork, and returns the first failure of a child.
  status settle() noexcept;

 protected:
  fork_join() noexcept {}  // NOLINT(modernize-use-equals-default): that could zero it.
  ~fork_join() = default;

  // These take over children that know where to write their results, and give true if all have
  // ended. In a cancelled task they destroy those that need not start, and fail. The work is not
  // inline, or every task would pay to save its registers.

  bool fork(frame& first, frame& second);
  [[gnu::always_inline]] bool fork(std::span<frame* const> children) {
    return fork_any(adjacent_children{.first = children.data(), .count = children.size()});
  }
  [[gnu::always_inline]] bool fork(linked_children children) { return fork_any(children); }

  /// `settle` and a throw, with the common case inline.
  [[gnu::always_inline]] void finish() {
    this_thread.node = node_.parent();
    // A failure links the node, so this one test covers both.
    if (node_.is_linked()) [[unlikely]] {
      finish_linked();
    }
  }

 private:
  void enter() noexcept;
  bool leave(std::size_t unfinished) noexcept;
  /// Makes `child` end into this join.
  frame& adopt(frame& child) noexcept;
  /// Adopts and pushes `children`, so that the owner takes them back in their order.
  template <class Children>
  void offer(local_deque& deque, Children children) noexcept;

  template <class Children>
  [[gnu::always_inline]] bool fork_any(Children children) {
    // Most nodes of a search tree have at most one child, and so nothing to offer to a thief.
    if (children.count == 0) return fork_none();
    if (children.count == 1) return fork_one(children.take());
    return fork_many(children);
  }
  bool fork_none() noexcept;
  bool fork_one(frame& child);
  template <class Children>
  bool fork_many(Children children);
  template <class Children>
  bool fork_slow(Children children);
  template <class Children>
  bool fork_stopped(Children children) noexcept;
  /// `SlowPath` also checks between children whose turn it is.
  template <bool SlowPath, class Children>
  bool run_nested(local_deque& deque, Children children) noexcept;
  bool suspend_parent(frame& parent, std::source_location where) noexcept;
  void finish_linked();

  std::int32_t unfinished_;
};

/// Readies a child that was taken from a `local_deque`, or that goes to a queue, for `drive`.
work& claim_fork(frame& child) noexcept;

void destroy_unstarted(std::span<frame* const> children) noexcept;
void destroy_unstarted(work_list children) noexcept;

bool any_must_start(work_list children) noexcept;
/// A child may be null.
bool any_must_start(std::span<frame* const> children) noexcept;

[[noreturn]] void throw_awaited_twice();
[[noreturn]] void throw_too_few_results();

}  // namespace weft::detail
