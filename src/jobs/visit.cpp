#include "jobs/visit.hpp"

#include <utility>

#include <weft/coro/yield.hpp>

#include "core/executor_core.hpp"

namespace weft::detail {
namespace {

/// The visit that `task` is on, if it has moved before.
visit* visit_of(const frame& task) noexcept {
  if (task.parent->plays() != join::role::owner) return nullptr;
  auto* const owner = static_cast<task_owner*>(task.parent);
  return owner->stands_for() != nullptr ? static_cast<visit*>(owner) : nullptr;
}

}  // namespace

visit::visit(hop_wait& hop, executor_core& target)
    : job_state({.name = current_job_name()}),
      hop_(&hop),
      previous_(visit_of(hop.task())),
      outer_(previous_ != nullptr ? previous_->outer_ : hop.task().parent),
      context_(previous_ != nullptr ? previous_->context_ : hop.task().node),
      origin_(previous_ != nullptr ? previous_->origin_ : hop.task().home),
      away_(origin_ != &target),
      returning_(is_inside(*context_, target)) {
  open_future();
  watch(*this);
  if (away_) origin_->count_wait(wait_source::outside_work, 1);
}

void visit::come_home() noexcept {
  if (std::exchange(away_, false)) origin_->count_wait(wait_source::outside_work, -1);
}

void visit::start() noexcept {
  executor_core& core = *executor();
  hop_wait& hop = *std::exchange(hop_, nullptr);
  hop.unregister();
  // Sticky: a stop that reached the task on its last executor stays with it.
  const bool stopped = hop.task().node->stop_requested();
  if (previous_ != nullptr) {
    previous_->come_home();
    previous_->end();
  }

  attach(*context_);
  root_ = &core.own_shard().root;
  if (!root_->add(relay_) || stopped) request_stop();
  this_thread.enter(*this);
  core.before_run(*this);

  frame& task = hop.task();
  task.parent = this;
  task.node = this;
  task.home = &core;
  hop.arrived_ = true;
  hop.complete_and_run();
  this_thread.node = this_thread.region = nullptr;
}

void visit::run_outside() {
  publish();
  release();
}

void visit::task_failed(std::exception_ptr error) noexcept {
  job_state::task_failed(error);
  set(taken);  // The task's awaiter sees it.
  outer_->fail(std::move(error));
}

void visit::task_ended() noexcept {
  returns_to_origin_ = true;
  end();
}

void visit::end() noexcept {
  const executor_core::pin alive(*executor());
  root_->remove(relay_);
  end_run();
  error_ = nullptr;
  retire();
}

void visit::future_ready() noexcept {
  if (hop_ != nullptr) {
    hop_->complete();  // It never started.
  } else if (returns_to_origin_) {
    retain();
    run = &run_return;
    origin_->post(*this);
  }
}

void visit::run_return(work& item) noexcept {
  auto& self = static_cast<visit&>(item);
  join& outer = *self.outer_;
  self.come_home();
  self.release();
  if (frame* const awaiter = outer.child_ended()) drive(*awaiter);
}

bool visit::relay::claim_stop() noexcept {
  owner.retain();
  return true;
}

void visit::relay::deliver_stop(stop_batch& batch) noexcept {
  owner.request_stop(batch);
  owner.release();
}

hop_wait::hop_wait(executor_core& target) noexcept
    : target_(target), yields_(this_thread.home == &target) {}

hop_wait::~hop_wait() {
  if (visit_ == nullptr) return;
  if (!arrived_) visit_->come_home();
  visit_->release();
}

bool hop_wait::yield(frame& task, std::source_location where) {
  throw_if_stop_requested();
  step_aside(task, where);
  return true;
}

bool hop_wait::start() {
  visit_ = new visit(*this, target_);
  job_ticket ticket(*visit_);
  if (!visit_->is_new_work()) {
    target_.admit_returning(std::move(ticket));
    return true;
  }
  try {
    target_.admit(std::move(ticket), submitter::task);
  } catch (...) {
    // A rejection handler may have kept the job before it threw, so wait until that lets go of us.
    refusal_ = std::current_exception();
    stop_batch stops;
    visit_->cancel(stops);
  }
  return true;
}

void hop_wait::abort(stop_batch& stops) noexcept { visit_->cancel(stops); }

void hop_wait::await_resume() {
  finish();
  if (refusal_) std::rethrow_exception(refusal_);
  if (visit_ != nullptr && !arrived_) visit_->take();
}

}  // namespace weft::detail
