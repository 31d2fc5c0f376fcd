#pragma once

#include <chrono>
#include <memory>

#include <weft/thread_pool.hpp>

namespace weft::detail {

/// The settings of a `thread_pool` that `reconfigure` can change, always valid as a whole.
struct pool_limits {
  /// These throw `std::invalid_argument` naming the field.
  static pool_limits from(const thread_pool_options& options);
  /// `policy` stands in for `changes.on_reject`.
  [[nodiscard]] pool_limits with(const thread_pool_changes& changes,
                                 std::shared_ptr<const rejection_policy> policy) const;

  /// False where the queue never fills, so that the pool never grows past its core size.
  [[nodiscard]] bool can_reach_max() const noexcept;

  int core_threads;
  int max_threads;
  std::chrono::nanoseconds keep_alive;
  bool allow_core_timeout;
  weft::growth growth;
  queue_spec queue;
  /// Shared, so that a handler outlives a `reconfigure` during its call.
  std::shared_ptr<const rejection_policy> on_reject;
};

}  // namespace weft::detail
