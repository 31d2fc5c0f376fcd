#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

#include <weft/coro/detail/fork_join.hpp>
#include <weft/coro/yield.hpp>

namespace weft::detail {
namespace {

/// Past this many children, running them all may take more than a turn.
constexpr std::size_t wide_fork = 16;

/// Whether a fork needs none of the checks in `fork_slow`.
[[gnu::always_inline]] inline bool can_take_fast_path(const local_deque* deque,
                                                      std::int64_t count) noexcept {
  return deque != nullptr && (this_thread.budget -= static_cast<int>(count)) >= 0 &&
         !this_thread.scope->may_be_stopped() &&
         stack_position() >= deque->stack_limit.load(std::memory_order_relaxed) &&
         deque->forks.has_room(count);
}

/// Pushes `children` so that the owner takes them back in their order.
[[gnu::always_inline]] inline void push_and_notify(local_deque& deque,
                                                   std::span<frame* const> children) noexcept {
  deque.forks.push(std::ssize(children), [next = children.data()]() mutable { return *next++; });
  // Pairs with sleep_protocol::announce_sleep: we see the sleeper, or it sees the push.
  if (deque.has_thieves(std::memory_order_seq_cst)) [[unlikely]] {
    this_thread.home->offer_forks();
  }
}

/// Whether the children of a fork may run as nested calls.
bool may_nest(std::size_t count) {
  if (count > static_cast<std::size_t>(std::numeric_limits<std::int32_t>::max())) {
    throw std::length_error("weft: when_all takes at most 2^31 - 1 awaitables. Use for_each.");
  }
  local_deque* const deque = this_thread.deque;
  if (deque == nullptr) return false;
  const bool due = this_thread.budget < 0 ||
                   deque->stack_limit.load(std::memory_order_relaxed) == local_deque::interrupt;
  const bool must_yield = due && this_thread.home->checkpoint();
  deque->forks.reserve(static_cast<std::int64_t>(count));
  return !must_yield && stack_position() >= this_thread.stack_limit;
}

}  // namespace

void destroy_unstarted(std::span<frame* const> children) noexcept {
  for (frame* const child : children) child->discard();
}

bool any_must_start(std::span<frame* const> children) noexcept {
  return std::ranges::any_of(
      children, [](const frame* child) { return child != nullptr && child->must_start(); });
}

work& claim_fork(frame& child) noexcept {
  child.run = &run_frame;
  child.node = &static_cast<group_join*>(child.parent)->node();
  child.node->link();
  return child;
}

inline void fork_join::enter() noexcept {
  node_.attach_lazily(this_thread.node);
  this_thread.node = &node_;
}

inline bool fork_join::leave(std::size_t unfinished) noexcept {
  unfinished_ = static_cast<std::int32_t>(unfinished);
  return false;
}

template <bool SlowPath>
[[gnu::always_inline]] inline bool fork_join::run_nested(
    local_deque& deque, std::span<frame* const> children) noexcept {
  push_and_notify(deque, children.subspan(1));
  for (std::size_t i = 0;;) {
    children[i]->handle().resume();
    if (this_thread.suspended) [[unlikely]] {
      return leave(children.size() - i);
    }
    if (++i == children.size()) return true;
    if ((SlowPath && should_yield(1)) || !deque.forks.take_back()) [[unlikely]] {
      return leave(children.size() - i);
    }
  }
}

bool fork_join::fork(frame& first, frame& second) {
  local_deque* const deque = this_thread.deque;
  if (!can_take_fast_path(deque, 2)) [[unlikely]] {
    return fork_slow(std::array{&first, &second});
  }
  enter();
  push_and_notify(*deque, std::array{&second});
  first.handle().resume();
  if (this_thread.suspended) [[unlikely]] {
    return leave(2);
  }
  if (!deque->forks.take_back()) [[unlikely]] {
    return leave(1);
  }
  second.handle().resume();
  return !this_thread.suspended || leave(1);
}

bool fork_join::fork(std::span<frame* const> children) {
  local_deque* const deque = this_thread.deque;
  // A wide fork pays for its first few children now, and for the others between them.
  const auto charged = static_cast<std::int64_t>(std::min(children.size(), wide_fork));
  if (!can_take_fast_path(deque, charged) || children.empty() || children.size() > wide_fork)
      [[unlikely]] {
    return fork_slow(children);
  }
  enter();
  if (children.size() > 1) return run_nested<false>(*deque, children);
  children.front()->handle().resume();
  return !this_thread.suspended || leave(1);
}

bool fork_join::fork_stopped(std::span<frame* const> children) noexcept {
  work_list starting;
  std::size_t started = 0;
  for (frame* const child : children) {
    if (child->must_start()) {
      starting.push_back(*child);
      ++started;
    } else {
      child->discard();
    }
  }
  enter();
  // Work that had begun has an outcome of its own, which stands.
  if (started == 0 || started < children.size()) fail(status::cancelled());
  while (work* const child = starting.pop_front()) {
    this_thread.home->post(claim_fork(static_cast<frame&>(*child)));
  }
  return started == 0 || leave(started);
}

bool fork_join::fork_slow(std::span<frame* const> children) {
  if (stop_requested()) return fork_stopped(children);  // A fork is a cancellation point.
  if (children.empty()) {
    enter();
    return !should_yield() || leave(0);
  }
  bool nested = false;
  try {
    nested = may_nest(children.size());
  } catch (...) {
    destroy_unstarted(children);
    throw;
  }
  enter();
  local_deque* const deque = this_thread.deque;
  if (nested) return run_nested<true>(*deque, children);
  if (deque != nullptr) {
    push_and_notify(*deque, children);
  } else {
    // Each goes to the front of the queue, so the last must go first.
    for (std::size_t i = children.size(); i-- > 0;) {
      this_thread.home->post_fork(claim_fork(*children[i]));
    }
  }
  return leave(children.size());
}

bool fork_join::suspend_parent(frame& parent, std::source_location where) noexcept {
  this_thread.node = node_.parent();
  if (unfinished_ > 0) return suspend(parent, unfinished_, where);
  yield_task(parent, where);  // It had no children, and its turn is over.
  return true;
}

status fork_join::settle() noexcept {
  this_thread.node = node_.parent();
  if (node_.is_linked()) node_.detach();
  return take_status();
}

void fork_join::finish_linked() { settle().throw_if_failed(); }

void throw_awaited_twice() {
  throw std::logic_error("weft: this when_all was awaited before, or moved from. It runs once.");
}

}  // namespace weft::detail
