#pragma once

#include <coroutine>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <span>

#include <weft/coro/detail/awaiter.hpp>
#include <weft/coro/detail/join.hpp>

namespace weft::detail {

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

  /// Makes `child` write its result to `result`, and end into this join.
  [[gnu::always_inline]] void adopt(frame& child, void* result) noexcept {
    child.parent = this;
    child.result = result;
  }

  // These take over adopted children, and give true if all have ended. In a cancelled task they
  // destroy those that need not start, and fail. They are not inline, or every task would pay to
  // save their registers.

  bool fork(std::span<frame* const> children);
  bool fork(frame& first, frame& second);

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
  bool fork_slow(std::span<frame* const> children);
  bool fork_stopped(std::span<frame* const> children) noexcept;
  /// `SlowPath` also checks between children whose turn it is.
  template <bool SlowPath>
  bool run_nested(local_deque& deque, std::span<frame* const> children) noexcept;
  bool suspend_parent(frame& parent, std::source_location where) noexcept;
  void finish_linked();

  std::int32_t unfinished_;
};

/// Readies a child that was taken from a `local_deque`, or that goes to a queue, for `drive`.
work& claim_fork(frame& child) noexcept;

void destroy_unstarted(std::span<frame* const> children) noexcept;
/// A child may be null.
bool any_must_start(std::span<frame* const> children) noexcept;

[[noreturn]] void throw_awaited_twice();

}  // namespace weft::detail
