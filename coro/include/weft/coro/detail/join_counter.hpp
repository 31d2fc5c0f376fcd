#pragma once

#include <atomic>
#include <cstdint>

#include <weft/coro/detail/atomics.hpp>

namespace weft::detail {

/// Decides who goes on with a parent: the parent as it suspends, or the last child to end.
///
/// Children that ended as nested calls never touch it. The others subtract one each, which takes it
/// below zero until the parent adds their number. Whoever brings it back to zero was last.
template <class Atomics = native_atomics>
class join_counter {
 public:
  // All acq_rel, each paired with the others: the last one sees every child's result and the
  // context that the parent saved.

  /// True if the caller must resume the parent.
  [[nodiscard]] bool arrive() noexcept {
    return count_.fetch_sub(1, std::memory_order_acq_rel) == 1;
  }

  /// True if the parent must suspend; false if its `children` have all ended.
  [[nodiscard]] bool suspend(std::int32_t children) noexcept {
    return count_.fetch_add(children, std::memory_order_acq_rel) + children != 0;
  }

  /// Counts one more child of a scope. Relaxed: the caller still holds a count of its own.
  void add() noexcept { count_.fetch_add(1, std::memory_order_relaxed); }

  /// For a thread that keeps a child from ending. Acquire pairs with `suspend`.
  [[nodiscard]] bool is_suspended() const noexcept {
    return count_.load(std::memory_order_acquire) > 0;
  }

  /// For the task dump. Acquire pairs with `suspend`.
  [[nodiscard]] std::int32_t count() const noexcept {
    return count_.load(std::memory_order_acquire);
  }

 private:
  typename Atomics::template atomic<std::int32_t> count_{0};
};

}  // namespace weft::detail
