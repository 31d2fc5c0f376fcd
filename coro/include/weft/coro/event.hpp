#pragma once

#include <weft/coro/detail/countdown.hpp>

namespace weft {

/// A flag that tasks on any executors wait for. It stays set until `reset`. Any thread may set it,
/// and a woken task may destroy it.
class event {
 public:
  /// Wakes every waiter, in the order they came.
  void set() noexcept { unset_.subtract(1); }
  void reset() noexcept { unset_.reset(1); }
  [[nodiscard]] bool is_set() const noexcept { return unset_.is_zero(); }

  /// Waits until it is set.
  ///
  /// Resumes on: the caller's executor, never inside `set`.
  /// Cancellation: throws `cancelled_error`.
  detail::countdown::waiting wait() noexcept { return unset_.wait(); }

 private:
  detail::countdown unset_{"event", 1};
};

}  // namespace weft
