#include "jobs/switch_job.hpp"

#include <utility>

#include <weft/coro/detail/tracer.hpp>
#include <weft/coro/yield.hpp>
#include <weft/detail/typed_jobs.hpp>

#include "jobs/job_host.hpp"
#include "runtime/keep_alive_guard.hpp"

namespace weft::detail {
namespace {

/// The job that `task` counts as, if it has switched executors before.
switch_job* switch_job_of(const frame& task) noexcept {
  if (task.parent->kind() != join::role::owner) return nullptr;
  auto* const owner = static_cast<task_owner*>(task.parent);
  return owner->replaced_join() != nullptr ? static_cast<switch_job*>(owner) : nullptr;
}

}  // namespace

switch_job::switch_job(switch_wait& waiting, job_host& target)
    : job_state({.priority = current_task_context().job()->priority()}),
      wait_(&waiting),
      previous_(switch_job_of(waiting.task())),
      outer_(previous_ != nullptr ? previous_->outer_ : waiting.task().parent),
      context_(previous_ != nullptr ? previous_->context_ : waiting.task().node),
      enclosing_(origin_job()->is_new_work() ? origin_job() : origin_job()->enclosing_job()),
      origin_(previous_ != nullptr ? previous_->origin_ : waiting.task().home),
      away_(static_cast<scheduler_base*>(origin_)->thread_owner() != target.thread_owner()),
      returning_(is_inside(*context_, target)) {
  open_future();
  watch(*this);
  if (away_) origin_->count_wait(wait_source::outside_work, 1);
}

void switch_job::mark_returned() noexcept {
  if (std::exchange(away_, false)) origin_->count_wait(wait_source::outside_work, -1);
}

void switch_job::start() noexcept {
  job_host& executor = *host();
  switch_wait& waiting = *std::exchange(wait_, nullptr);
  waiting.unregister();
  // Sticky: a stop that reached the task on its last executor stays with it.
  const bool stopped = waiting.task().node->stop_requested();
  if (previous_ != nullptr) {
    previous_->mark_returned();
    previous_->end();
  }

  attach(*context_);
  root_ = &executor.stop_root();
  if (!root_->add(relay_) || stopped) request_stop();
  this_thread.enter(*this);
  executor.before_run(*this);

  frame& task = waiting.task();
  task.parent = this;
  task.node = this;
  task.home = &executor;
  waiting.arrived_ = true;
  waiting.complete_and_run();
  this_thread.node = this_thread.scope = nullptr;
}

void switch_job::run_outside(blocking_runner /*run_coroutine*/) {
  publish();
  release();
}

void switch_job::task_failed(status failure) noexcept {
  job_state::task_failed(failure);
  set(taken);  // The task's awaiter sees it.
  outer_->fail(std::move(failure));
}

void switch_job::task_ended() noexcept {
  returns_to_origin_ = true;
  end();
}

void switch_job::end() noexcept {
  const keep_alive_guard alive(*host());
  root_->remove(relay_);
  end_run();
  error_ = nullptr;
  retire();
}

void switch_job::future_ready() noexcept {
  if (wait_ != nullptr) {
    wait_->complete();  // It never started.
  } else if (returns_to_origin_) {
    retain();
    run = &run_return;
    if (tracer* const active = active_tracer(); active != nullptr && outer_->kind() == role::call) {
      if (const frame* const awaiter = outer_->suspended_awaiter()) active->on_post(*awaiter);
    }
    origin_->post(*this);
  }
}

void switch_job::run_return(work& item) noexcept {
  auto& self = static_cast<switch_job&>(item);
  join& outer = *self.outer_;
  self.mark_returned();
  self.release();
  if (frame* const awaiter = outer.child_ended()) drive(*awaiter);
}

bool switch_job::relay::claim_stop() noexcept {
  owner.retain();
  return true;
}

void switch_job::relay::deliver_stop(stop_batch& batch) noexcept {
  owner.request_stop(batch);
  owner.release();
}

switch_wait::switch_wait(job_host& target) noexcept
    : target_(target), yields_(this_thread.home == &target) {}

switch_wait::~switch_wait() {
  if (job_ == nullptr) return;
  if (!arrived_) job_->mark_returned();
  job_->release();
}

bool switch_wait::yield(frame& task, std::source_location where) {
  stop_status().throw_if_failed();
  yield_task(task, where);
  return true;
}

bool switch_wait::start() {
  job_ = new switch_job(*this, target_);
  runnable owned(*job_);
  trace_post(task());
  if (!job_->is_new_work()) {
    job_->inherit_from_caller();
    target_.admit_returning(std::move(owned));
    return true;
  }
  try {
    admit(target_, std::move(owned), submitter::task).throw_if_failed();
  } catch (...) {
    // A rejection handler may have kept the job before it threw, so wait until that lets go of us.
    refusal_ = std::current_exception();
    stop_batch stops;
    job_->cancel(stops);
  }
  return true;
}

void switch_wait::abort(stop_batch& stops) noexcept { job_->cancel(stops); }

void switch_wait::await_resume() {
  settle().throw_if_failed();
  if (refusal_) std::rethrow_exception(refusal_);
  if (job_ != nullptr && !arrived_) job_->take();
}

}  // namespace weft::detail
