#include <weft/coro/detail/select_wait.hpp>
#include <weft/coro/detail/tracer.hpp>
#include <weft/coro/detail/wait.hpp>
#include <weft/coro/yield.hpp>

namespace weft::detail {

bool wait::suspend(frame& task, std::source_location where) {
  cancelled_ = stop_requested() && policy_ == if_stopped::fail_at_once;
  if (!cancelled_ && !try_now() && register_and_start(task, where)) {
    this_thread.suspended = true;
    return true;
  }
  if (!should_yield()) return false;
  if (since_ != unregistered) unregister();
  yield_task(task, where);
  return true;
}

/// False if the wait is over, and the task may go on here.
bool wait::register_and_start(frame& task, std::source_location where) {
  scheduler& home = *this_thread.home;
  task.save(where);
  task_ = &task;
  since_ = active_tracer() == nullptr ? home.coarse_now() : home.now();
  if (source_ != wait_source::inside) home.count_wait(source_, 1);

  if (!task.node->add(*this)) {
    cancelled_ = policy_ == if_stopped::fail_at_once;
    if (cancelled_) return false;
    static_cast<void>(state_.request_stop());  // We hold it, so release() aborts.
  }
  try {
    if (!start()) return false;
  } catch (...) {
    unregister();
    throw;
  }

  // Stop callbacks may look at the task's context, so they run before it can go on elsewhere.
  const auto abort_now = [this] {
    stop_batch stops;
    abort(stops);
  };
  if (!state_.release(abort_now)) return true;
  if (task.home == &home) return false;
  task.post_home();  // It waited in order to move.
  return true;
}

bool wait::try_claim_arm() noexcept {
  return select_->choose_if(*this, [this] { return state_.try_claim(); });
}

void wait::resume(stop_batch& stops) noexcept {
  if (is_arm_) {
    select_->arm_ended(*this, stops);
  } else {
    if (tracer* const active = active_tracer()) [[unlikely]] {
      active->on_wake(*this);
    }
    task_->wake();
  }
}

void wait::complete(stop_batch& stops) noexcept {
  if (state_.complete()) resume(stops);
}

void wait::complete() noexcept {
  stop_batch stops;
  complete(stops);
}

void wait::complete_cancelled() noexcept {
  cancelled_ = true;
  complete();
}

void wait::complete_and_run() noexcept {
  if (state_.complete()) drive(*task_);
}

void wait::deliver_stop(stop_batch& batch) noexcept {
  if (state_.release([&] { abort(batch); })) resume(batch);
}

void wait::unregister() noexcept {
  task_->node->remove(*this);
  since_ = unregistered;
  if (source_ != wait_source::inside) task_->home->count_wait(source_, -1);
}

}  // namespace weft::detail
