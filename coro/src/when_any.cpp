#include <utility>

#include <weft/coro/when_any.hpp>

namespace weft::detail {

void race::arm_succeeded() noexcept {
  {
    const lock_guard guard(lock());
    succeeded_ = true;
  }
  request_stop();
}

void race::arm_failed(std::exception_ptr error) noexcept {
  const bool real = !is_cancellation(error);
  bool kept = false;
  {
    const lock_guard guard(lock());
    kept = !failed_;
    if (kept) {
      std::swap(error_, error);
      failed_ = real;
    }
  }
  request_stop();
  if (real && !kept) this_thread.home->report(std::move(error));
}

bool race::has_failed() noexcept {
  const lock_guard guard(lock());
  return failed_;
}

void race::settle() {
  if (!succeeded_) std::rethrow_exception(error_);
  if (failed_) this_thread.home->report(error_);
}

}  // namespace weft::detail
