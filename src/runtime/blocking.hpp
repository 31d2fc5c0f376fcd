#pragma once

// Refuses a blocking call that would hold a work-stealing worker, or that could never return.

#include <thread>

#include <weft/coro/detail/intrusive_list.hpp>
#include <weft/coro/detail/scheduler.hpp>

namespace weft::detail {

// These throw `std::logic_error` naming `call` and the fix.

/// For a thread that is about to block until `target`, which may be null or gone, has done
/// something.
void require_may_block(const char* call, const scheduler* target);
/// For a task that is about to wait for `target`, whose only thread may be blocked below it.
void require_not_blocked_below(const char* call, const scheduler& target);

/// While this lives, the thread that made it is the one expected to run `target`, as for a
/// `test_executor`. So that thread may not block on it.
class manual_registration : public list_hook<manual_registration> {
 public:
  explicit manual_registration(const scheduler& target) noexcept;
  manual_registration(const manual_registration&) = delete;
  manual_registration& operator=(const manual_registration&) = delete;
  ~manual_registration();

  /// Whether `target`, which may be gone, is the calling thread's to run.
  static bool needs_this_thread(const scheduler* target) noexcept;

 private:
  const scheduler* target_;
  std::thread::id runner_ = std::this_thread::get_id();
};

}  // namespace weft::detail
