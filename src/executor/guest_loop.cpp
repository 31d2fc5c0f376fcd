#include <exception>
#include <utility>

#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/yield.hpp>
#include <weft/detail/guest_loop.hpp>

#include "jobs/job_host.hpp"

namespace weft::detail {
namespace {

/// It works for jobs that are inside already, so no shutdown refuses or withdraws it.
class serving_job final : public job_state {
 public:
  explicit serving_job(task<> body) : job_state({.name = "asio loop"}), body_(std::move(body)) {}

  [[nodiscard]] bool is_coroutine() const noexcept override { return true; }
  [[nodiscard]] bool is_new_work() const noexcept override { return false; }

 private:
  frame* invoke() override { return &task_access::release(body_, nullptr); }
  void release_captures() noexcept override {}
  void* result() noexcept override { return nullptr; }

  task<> body_;
};

}  // namespace

void guest_loop::add_user(job_host& host) noexcept {
  {
    const lock_guard guard(lock_);
    ++users_;
    if (std::exchange(is_served_, true)) return;
  }
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): no caller could go on without it.
  host.admit_returning(runnable(*new serving_job(serve())));
}

void guest_loop::remove_user() noexcept {
  {
    const lock_guard guard(lock_);
    if (--users_ > 0) return;
  }
  interrupt();
}

bool guest_loop::keeps_serving() noexcept {
  const lock_guard guard(lock_);
  is_served_ = users_ > 0;
  return is_served_;
}

task<> guest_loop::serve() {
  const cancel_scope uncancellable(link_kind::shield);  // Its users need it in order to stop.
  while (keeps_serving()) {
    try {
      co_await serve_once();
    } catch (...) {
      this_thread.home->report(std::current_exception());
    }
    co_await cancellation_point();
  }
}

}  // namespace weft::detail
