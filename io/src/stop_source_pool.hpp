#pragma once

#include <forward_list>
#include <memory>
#include <stop_token>

#include <weft/coro/detail/futex_mutex.hpp>

namespace weft::detail {

/// Stop sources that are stopped together, and lent to one user at a time. A token's copies and
/// callbacks all write to its source, so users of a single one would share a lock. A source that
/// comes back is kept, so that a token which outlives its loan is still stopped.
///
/// One task borrows and stops. A loan may end on any thread, but before the pool does.
class stop_source_pool {
  struct entry : std::stop_source {
    entry* next_free = nullptr;
  };

  struct give_back {
    void operator()(entry* lent) const noexcept;
    stop_source_pool* pool;
  };

 public:
  using loan = std::unique_ptr<entry, give_back>;

  /// Not after `request_stop`.
  loan borrow();
  void request_stop() noexcept;

 private:
  entry* take_free() noexcept;

  std::forward_list<entry> all_;
  futex_mutex lock_;
  entry* first_free_ = nullptr;  // Guarded by `lock_`.
};

}  // namespace weft::detail
