#include <utility>

#include <weft/detail/job_state.hpp>
#include <weft/sync_wait.hpp>

#include "core/executor_core.hpp"
#include "core/job_metadata.hpp"
#include "jobs/switch_job.hpp"

namespace weft::detail {

job_state::job_state(const job_options& options) : work{}, stop_node(link_kind::job, this) {
  if (options.name.empty() && options.priority == 0) return;
  metadata_ = new job_metadata{
      .name = std::string(options.name), .priority = options.priority, .stamp = {}, .errors = {}};
}

job_state::~job_state() { delete metadata_; }

job_metadata& job_state::metadata() {
  if (metadata_ == nullptr) metadata_ = new job_metadata;
  return *metadata_;
}

std::string_view job_state::name() const noexcept {
  return metadata_ != nullptr ? std::string_view(metadata_->name) : std::string_view();
}

int job_state::priority() const noexcept { return metadata_ != nullptr ? metadata_->priority : 0; }

const scheduler* job_state::runs_on() const noexcept { return executor(); }

bool job_state::is_callers_own() const noexcept {
  return this_thread.scope != nullptr && this_thread.scope->job() == this;
}

bool job_state::try_unclaim() noexcept {
  std::uint32_t status = status_.load(std::memory_order_acquire);
  while ((status & cancel_requested) == 0) {
    if (status_.compare_exchange_weak(status, status & ~claimed, std::memory_order_acq_rel)) {
      return true;
    }
  }
  return false;
}

bool job_state::block_until_admitted() noexcept {
  block_until(admitted | ready, time_point::max());
  return has(admitted);
}

void job_state::start() noexcept {
  executor_core& core = *executor();
  attach(core.own_shard().root);
  this_thread.enter(*this);
  core.before_run(*this);
  frame* body = nullptr;
  try {
    body = invoke();
  } catch (...) {
    task_failed(std::current_exception());
  }
  if (body == nullptr) {
    task_ended();
    return;
  }
  body->parent = this;
  body->node = this;
  drive(*body);
}

void job_state::task_failed(std::exception_ptr error) noexcept {
  outcome_ = outcome::error;
  error_ = std::move(error);
}

void job_state::task_ended() noexcept {
  end_run();
  retire();
}

void job_state::end_run() noexcept {
  this_thread.enter(*this);
  executor()->after_run(*this, error_);
  this_thread.node = this_thread.scope = nullptr;
  detach();
}

void job_state::retire() noexcept {
  executor_core& core = *executor();
  release_captures();
  if (outcome_ == outcome::error) {
    core.attach_reporter(*this);
    // Here if possible: a thread_pool concludes a job after it has marked the thread idle.
    if (!has(has_future)) report_if_unseen();
  }
  core.retire(*this);
}

void job_state::conclude() noexcept {
  executor_core& core = *executor();
  publish();
  release();
  core.close_entry();
}

void job_state::drop(outcome why) noexcept {
  release_captures();
  outcome_ = why;
  executor_core* const core = executor();
  if (core == nullptr) {
    publish();
    return;
  }
  const executor_core::keep_alive_guard alive(*core);
  core->own_shard().uncount(*this);
  publish();
  core->close_entry();
}

bool job_state::withdraw(executor_core& core) noexcept { return core.withdraw(*this); }

bool job_state::cancel(stop_batch& stops) noexcept {
  const std::uint32_t before = set(claimed | cancel_requested);
  if ((before & claimed) != 0) {
    if ((before & ready) == 0) request_stop(stops);
    return false;
  }
  // drop() needs a reference: a thread that it wakes may destroy the future.
  if (executor() == nullptr || !withdraw(*executor())) retain();
  drop(outcome::cancelled);
  release();
  return true;
}

void job_state::run_outside() {
  if (is_coroutine()) {
    // It keeps the claim: a canceller must not drop it while it enters the new executor.
    try {
      run_claimed_on_this_thread(*this);
    } catch (...) {
      drop(outcome::cancelled);
      release();
      throw;
    }
    return;
  }
  stop_node* const node = this_thread.node;
  stop_node* const scope = this_thread.scope;
  this_thread.enter(*this);
  try {
    invoke();
  } catch (...) {
    task_failed(std::current_exception());
  }
  this_thread.node = node;
  this_thread.scope = scope;
  drop_token();
  release_captures();

  const bool nobody_else_sees = outcome_ == outcome::error && !has(has_future);
  const std::exception_ptr error = nobody_else_sees ? error_ : nullptr;
  if (error) set(taken);
  publish();
  release();
  if (error) std::rethrow_exception(error);
}

void job_state::report(std::exception_ptr error) noexcept {
  if (metadata_ == nullptr || metadata_->errors == nullptr) {
    future_state::report(std::move(error));
    return;
  }
  metadata_->errors->report(std::move(error), name());
}

void run_job(work& item) noexcept {
  auto& job = static_cast<job_state&>(item);
  if (!job.try_claim()) {
    job.release();  // A husk (J2).
    return;
  }
  job.executor()->own_shard().count_begun(job);
  job.start();
}

void start_claimed_job(work& item) noexcept { static_cast<job_state&>(item).start(); }

const job_state* job_of(const work& item) noexcept {
  if (item.run == &run_frame) return static_cast<const frame&>(item).node->job();
  if (item.run == &switch_job::run_return) return static_cast<const switch_job&>(item).sender();
  const bool is_job = item.run == &run_job || item.run == &start_claimed_job;
  return is_job ? &static_cast<const job_state&>(item) : nullptr;
}

runnable& runnable::operator=(runnable&& other) noexcept {
  runnable taken(std::move(other));
  std::swap(job_, taken.job_);
  std::swap(if_dropped_, taken.if_dropped_);
  return *this;
}

void runnable::drop() noexcept {
  if (job_->try_claim()) job_->drop(if_dropped_);
  job_->release();
}

}  // namespace weft::detail

std::string_view weft::current_job_name() noexcept {
  detail::stop_node* const scope = detail::this_thread.scope;
  return scope != nullptr ? scope->job()->name() : std::string_view();
}
