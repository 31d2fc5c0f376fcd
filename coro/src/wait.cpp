#include <weft/coro/detail/wait.hpp>

namespace weft::detail {

bool wait::suspend(frame& task, std::source_location where) {
  scheduler& home = *this_thread.home;
  task.save(where);
  task_ = &task;
  since_ = home.coarse_now();
  if (source_ != wait_source::inside) home.count_wait(source_, 1);

  bool over = false;
  try {
    if (!task.node->add(*this)) {
      if (policy_ == if_stopped::throw_at_once) throw_cancelled();
      static_cast<void>(state_.request_stop());  // We hold it, so release() aborts.
    }
    over = !start();
  } catch (...) {
    unregister();
    throw;
  }

  stop_batch stops;
  if (over || state_.release([&] { abort(stops); })) {
    if (task.home != &home) {
      task.post_home();  // It waited in order to move.
    } else if (should_yield()) {
      task.requeue();
    } else {
      return false;
    }
  }
  this_thread.suspended = true;
  return true;
}

void wait::complete() noexcept {
  if (state_.complete()) task_->post_home();
}

void wait::complete_cancelled() noexcept {
  cancelled_ = true;
  complete();
}

void wait::complete_and_run() noexcept {
  if (state_.complete()) drive(*task_);
}

void wait::deliver_stop(stop_batch& batch) noexcept {
  if (state_.release([&] { abort(batch); })) task_->post_home();
}

void wait::unregister() noexcept {
  if (since_ == unregistered) return;
  task_->node->remove(*this);
  since_ = unregistered;
  if (source_ != wait_source::inside) task_->home->count_wait(source_, -1);
}

void wait::finish() {
  unregister();
  if (cancelled_) throw_cancelled();
}

}  // namespace weft::detail
