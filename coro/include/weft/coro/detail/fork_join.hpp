#pragma once

#include <array>
#include <coroutine>
#include <cstddef>
#include <cstdint>
#include <source_location>

#include <weft/coro/detail/awaiter.hpp>
#include <weft/coro/detail/join.hpp>

namespace weft::detail {

/// The awaiter behind `when_all`: offers all children but the first to thieves, then runs as
/// nested calls those that are left (F1).
class fork_join : public group_join, public native_awaiter {
 public:
  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> parent,
                     std::source_location where = std::source_location::current()) noexcept {
    return park_parent(frame_of(parent), where);
  }

 protected:
  fork_join() noexcept {}  // NOLINT(modernize-use-equals-default): that could zero it.
  ~fork_join() = default;

  /// Forks `count` children. `child(i)` gives up the frame of each, and is not called
  /// if this throws. True if all have ended.
  template <class Child>
  [[gnu::always_inline]] bool fork_many(std::int32_t count, Child child) {
    fork_lane* const lane = begin(count);
    if (count == 0) return true;
    if (lane == nullptr) [[unlikely]] {
      for (std::int32_t i = count - 1; i >= 0; --i) queue(adopt(child(i)));
      return leave(count);
    }
    offer(*lane, count - 1, [&](std::int64_t i) { return &adopt(child(count - 1 - i)); });
    if (count > wide) lane->deque.advance_boundary();

    frame* next = &adopt(child(0));
    for (std::int32_t left = count;;) {
      next->handle().resume();
      if (this_thread.suspended) return leave(left);
      if (--left == 0) return true;
      if (turn_is_over()) return leave(left);
      next = lane->deque.pop();
      if (next == nullptr) return leave(left);
    }
  }

  /// `fork_many` for two, with neither loop nor second look at the deque's slots.
  template <class First, class Second>
  [[gnu::always_inline]] bool fork_two(First take_first, Second take_second) {
    fork_lane* const lane = begin(2);
    frame& first = adopt(take_first());
    frame& second = adopt(take_second());
    if (lane == nullptr) [[unlikely]] {
      queue(second);
      queue(first);
      return leave(2);
    }
    offer(*lane, 1, [&](std::int64_t) { return &second; });
    first.handle().resume();
    if (this_thread.suspended) [[unlikely]] {
      return leave(2);
    }
    if (!lane->deque.take_back()) [[unlikely]] {
      return leave(1);
    }
    second.handle().resume();
    return !this_thread.suspended || leave(1);
  }

  /// Ends the fork, and rethrows the first exception of a child.
  [[gnu::always_inline]] void finish() {
    this_thread.node = node_.parent();
    // A failure links the node, so this one test covers both.
    if (node_.is_linked()) [[unlikely]] {
      finish_linked();
    }
  }

 private:
  static constexpr std::int32_t wide = 16;

  /// The lane, if the children may run nested; otherwise null.
  [[gnu::always_inline]] fork_lane* begin(std::int32_t count) {
    fork_lane* lane = this_thread.lane;
    if (lane == nullptr || --this_thread.fuel < 0 || this_thread.region->alarmed() ||
        stack_position() < lane->stack_limit.load(std::memory_order_relaxed) ||
        !lane->deque.has_room(count)) [[unlikely]] {
      lane = begin_slowly(count);
    }
    node_.attach_lazily(this_thread.node);
    this_thread.node = &node_;
    return lane;
  }

  template <class Item>
  [[gnu::always_inline]] static void offer(fork_lane& lane, std::int32_t count,
                                           Item item) noexcept {
    lane.deque.push(count, item);
    // Pairs with sleep_protocol::announce_sleep (rule 7): we see the sleeper, or it sees the push.
    if (lane.wake_wanted->load(std::memory_order_seq_cst) > 0) [[unlikely]] {
      this_thread.home->wake_thief();
    }
  }

  frame& adopt(frame& child) noexcept {
    child.parent = this;
    return child;
  }

  bool leave(std::int32_t unfinished) noexcept {
    unfinished_ = unfinished;
    return false;
  }

  static fork_lane* begin_slowly(std::int32_t count);
  void queue(frame& child) noexcept;
  bool park_parent(frame& parent, std::source_location where) noexcept;
  void finish_linked();

  std::int32_t unfinished_;
};

/// Readies a child that was taken from a `fork_lane` for `drive`.
inline frame& claim_fork(frame& child) noexcept {
  child.node = &static_cast<group_join*>(child.parent)->node();
  child.node->link();
  return child;
}

}  // namespace weft::detail
