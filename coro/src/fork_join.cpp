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

/// Pushes the children that `next()` gives, newest first.
template <class Next>
[[gnu::always_inline]] inline void push_and_notify(local_deque& deque, std::size_t count,
                                                   Next next) noexcept {
  deque.forks.push(static_cast<std::int64_t>(count), next);
  // Pairs with sleep_protocol::announce_sleep: we see the sleeper, or it sees the push.
  if (local_deque::wants_wake(deque.idle_counts->load(std::memory_order_seq_cst))) [[unlikely]] {
    this_thread.home->wake_thief();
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

void destroy_unstarted(work_list children) noexcept {
  while (work* const child = children.pop_front()) static_cast<frame*>(child)->discard();
}

bool any_must_start(work_list children) noexcept {
  while (const work* const child = children.pop_front()) {
    if (static_cast<const frame*>(child)->must_start()) return true;
  }
  return false;
}

bool any_must_start(std::span<frame* const> children) noexcept {
  return std::ranges::any_of(
      children, [](const frame* child) { return child != nullptr && child->must_start(); });
}

work& claim_fork(frame& child) noexcept {
  child.run = &run_frame;
  child.home = nullptr;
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

inline frame& fork_join::adopt(frame& child) noexcept {
  child.parent = this;
  return child;
}

template <class Children>
[[gnu::always_inline]] inline void fork_join::offer(local_deque& deque,
                                                    Children children) noexcept {
  push_and_notify(deque, children.count, [&] { return &adopt(children.take()); });
}

template <bool SlowPath, class Children>
[[gnu::always_inline]] inline bool fork_join::run_nested(local_deque& deque,
                                                         Children children) noexcept {
  frame* child = &adopt(children.take());
  if (children.count > 0) offer(deque, children);
  for (;; child = &children.take()) {
    child->handle().resume();
    if (this_thread.suspended) [[unlikely]] {
      return leave(children.count + 1);
    }
    if (children.count == 0) return true;
    if ((SlowPath && should_yield(1)) || !deque.forks.take_back()) [[unlikely]] {
      return leave(children.count);
    }
  }
}

template <class Children>
bool fork_join::fork_stopped(Children children) noexcept {
  const std::size_t count = children.count;
  work_list starting;
  std::size_t started = 0;
  while (children.count > 0) {
    frame& child = adopt(children.take());
    if (child.must_start()) {
      starting.push_back(child);
      ++started;
    } else {
      child.discard();
    }
  }
  enter();
  // Work that had begun has an outcome of its own, which stands.
  if (started == 0 || started < count) fail(status::cancelled());
  while (work* const child = starting.pop_front()) {
    this_thread.home->post(claim_fork(static_cast<frame&>(*child)));
  }
  return started == 0 || leave(started);
}

template <class Children>
[[gnu::noinline]] bool fork_join::fork_slow(Children children) {
  if (stop_requested()) return fork_stopped(children);  // A fork is a cancellation point.
  const std::size_t count = children.count;
  bool nested = false;
  try {
    nested = may_nest(count);
  } catch (...) {
    while (children.count > 0) children.take().discard();
    throw;
  }
  enter();
  local_deque* const deque = this_thread.deque;
  if (nested) return run_nested<true>(*deque, children);
  if (deque != nullptr) {
    offer(*deque, children);
  } else {
    // Each goes to the front of the queue, so the last must go first.
    work_list reversed;
    while (children.count > 0) reversed.push_front(adopt(children.take()));
    while (work* const child = reversed.pop_front()) {
      this_thread.home->post_fork(claim_fork(static_cast<frame&>(*child)));
    }
  }
  return leave(count);
}

bool fork_join::fork_none() noexcept {
  if (stop_requested()) [[unlikely]] {
    return fork_stopped(adjacent_children{});
  }
  enter();
  return !should_yield() || leave(0);
}

bool fork_join::fork_one(frame& child) {
  if (!can_take_fast_path(this_thread.deque, 1)) [[unlikely]] {
    frame* const only = &child;
    return fork_slow(adjacent_children{.first = &only, .count = 1});
  }
  enter();
  adopt(child).handle().resume();
  return !this_thread.suspended || leave(1);
}

bool fork_join::fork(frame& first, frame& second) {
  local_deque* const deque = this_thread.deque;
  if (!can_take_fast_path(deque, 2)) [[unlikely]] {
    const std::array both{&first, &second};
    return fork_slow(adjacent_children{.first = both.data(), .count = both.size()});
  }
  adopt(first);
  adopt(second);
  enter();
  push_and_notify(*deque, 1, [&] { return &second; });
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

template <class Children>
bool fork_join::fork_many(Children children) {
  local_deque* const deque = this_thread.deque;
  // A wide fork pays for its first few children now, and for the others between them.
  const auto charged = static_cast<std::int64_t>(std::min(children.count, wide_fork));
  if (!can_take_fast_path(deque, charged) || children.count > wide_fork) [[unlikely]] {
    return fork_slow(children);
  }
  enter();
  return run_nested<false>(*deque, children);
}

template bool fork_join::fork_many(adjacent_children);
template bool fork_join::fork_many(linked_children);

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

void throw_too_few_results() {
  throw std::length_error("weft: when_all has more tasks than results. Pass a longer range.");
}

}  // namespace weft::detail
