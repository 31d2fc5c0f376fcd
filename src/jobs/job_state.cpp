#include <new>
#include <utility>

#include <weft/coro/detail/race.hpp>
#include <weft/coro/detail/tracer.hpp>
#include <weft/coro/detail/trampoline.hpp>
#include <weft/detail/job_state.hpp>

#include "jobs/job_host.hpp"
#include "jobs/job_metadata.hpp"
#include "jobs/switch_job.hpp"
#include "runtime/keep_alive_guard.hpp"

namespace weft::detail {
namespace {

constinit thread_local int jobs_being_freed = 0;

template <outcome Why>
void drop_unless_claimed(work& item) noexcept {
  auto& job = static_cast<job_state&>(item);
  if (job.try_claim()) job.drop(Why);
  job.release();
}

}  // namespace

job_state::job_state(const job_options& options) : stop_node(link_kind::job, task_context(this)) {
  if (options.name.empty() && options.priority == 0) return;
  std::string name(options.name);  // First: no destructor would free the metadata if this threw.
  metadata().name = std::move(name);
  metadata().priority = options.priority;
}

job_state::~job_state() { delete metadata_if_any(); }

job_metadata* job_state::metadata_if_any() const noexcept {
  return static_cast<job_metadata*>(own_context().borrowed());
}

job_metadata& job_state::metadata() {
  if (job_metadata* const existing = metadata_if_any()) return *existing;
  auto* const made = new job_metadata{{.job = this, .locals = nullptr}};
  set_context(task_context(*made));
  return *made;
}

std::string_view job_state::name() const noexcept {
  const job_metadata* const data = metadata_if_any();
  return data != nullptr ? std::string_view(data->name) : std::string_view();
}

int job_state::priority() const noexcept {
  const job_metadata* const data = metadata_if_any();
  return data != nullptr ? data->priority : 0;
}

void job_state::inherit_from_caller() {
  if (const std::string_view callers = current_job_name(); !callers.empty() && name().empty()) {
    metadata().name = callers;
  }
  if (const shared_locals* const locals = current_locals()) metadata().locals = *locals;
}

void job_state::free_captures() noexcept {
  ++jobs_being_freed;
  release_captures();
  --jobs_being_freed;
}

// NOLINTNEXTLINE(readability-make-member-function-const): the metadata is part of the job.
void job_state::free_locals() noexcept {
  job_metadata* const data = metadata_if_any();
  if (data == nullptr) return;
  ++jobs_being_freed;
  data->locals.reset();
  --jobs_being_freed;
}

void job_state::keep_reporter() noexcept {
  try {
    std::shared_ptr<reporter>& errors = metadata().errors;
    if (errors == nullptr) errors = host()->shared_log();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // Its error is then logged without its executor's name.
  }
}

void job_state::note_strand(const job_host& strand) {
  if (!has(has_future)) return;
  metadata().strand = {.host = &strand,
                       .outermost = strand.outermost_strand(),
                       .thread_owner = strand.thread_owner()};
  set(has_strand);
}

bool job_state::is_on_its_strand() const noexcept {
  return has(has_strand) && metadata_if_any()->strand.host == host();
}

const scheduler* job_state::runs_on() const noexcept {
  return is_on_its_strand() ? metadata_if_any()->strand.thread_owner : host();
}

const scheduler* job_state::runs_in() const noexcept {
  return is_on_its_strand() ? metadata_if_any()->strand.outermost : nullptr;
}

bool job_state::is_callers_own() const noexcept {
  return this_thread.scope != nullptr && this_thread.scope->job() == this;
}

bool job_state::try_unclaim() noexcept {
  std::uint32_t status = status_.load(std::memory_order_acquire);
  while ((status & cancel_requested) == 0) {
    if ((status & claimed) == 0) return true;
    if (status_.compare_exchange_weak(status, status & ~claimed, std::memory_order_acq_rel)) {
      return true;
    }
  }
  return false;
}

void job_state::block_for_admission(const std::stop_token& stop) noexcept {
  block_until(admitted | ready, time_point::max(), stop);
}

void job_state::start() noexcept {
  const trace_slice slice(*this);
  job_host& executor = *host();
  attach(executor.stop_root());
  this_thread.enter(*this);
  executor.before_run(*this);
  frame* body = nullptr;
  try {
    body = invoke();
  } catch (...) {
    task_failed(status(std::current_exception()));
  }
  if (body == nullptr) {
    task_ended();
    return;
  }
  body->parent = this;
  body->home = &executor;
  body->node = this;
  drive(*body);
}

void job_state::task_failed(status failure) noexcept {
  outcome_ = outcome::error;
  error_ = failure.take_exception();
}

void job_state::task_ended() noexcept {
  end_run();
  retire();
}

void job_state::end_run() noexcept {
  this_thread.enter(*this);
  host()->after_run(*this, error_);
  this_thread.node = nullptr;
  detach();
}

void job_state::retire() noexcept {
  job_host& executor = *host();
  free_captures();
  if (outcome_ == outcome::error) {
    keep_reporter();
    // Here if possible: a thread_pool concludes a job after it has marked the thread idle.
    if (!has(has_future)) report_if_unseen();
  }
  this_thread.scope = nullptr;
  free_locals();
  executor.retire(*this);
}

void job_state::publish_and_release() noexcept {
  publish();
  release();
}

void job_state::drop(outcome why) noexcept {
  free_captures();
  free_locals();
  outcome_ = why;
  job_host* const executor = host();
  if (executor == nullptr) {
    publish();
    return;
  }
  const keep_alive_guard alive(*executor);
  executor->on_dropped(*this);
  publish();
  executor->work_finished();
}

bool job_state::withdraw(job_host& host) noexcept { return host.withdraw(*this); }

bool job_state::cancel(stop_batch& stops) noexcept {
  const std::uint32_t before = set(claimed | cancel_requested);
  if ((before & claimed) != 0) {
    if ((before & ready) == 0) request_stop(stops);
    return false;
  }
  // drop() needs a reference: a thread that it wakes may destroy the future.
  if (host() == nullptr || !withdraw(*host())) retain();
  drop(outcome::cancelled);
  release();
  return true;
}

void job_state::run_outside(blocking_runner run_coroutine) {
  if (is_coroutine()) {
    // It keeps the claim: a canceller must not drop it while it enters the new executor.
    try {
      run_coroutine(*this);
    } catch (...) {
      drop(outcome::cancelled);
      release();
      throw;
    }
    return;
  }
  const trace_slice slice(*this);
  stop_node* const node = this_thread.node;
  stop_node* const scope = this_thread.scope;
  this_thread.enter(*this);
  try {
    invoke();
  } catch (...) {
    task_failed(status(std::current_exception()));
  }
  this_thread.node = node;
  this_thread.scope = scope;
  drop_token();
  free_captures();
  free_locals();

  const bool nobody_else_sees = outcome_ == outcome::error && !has(has_future);
  const std::exception_ptr error = nobody_else_sees ? error_ : nullptr;
  if (error) set(taken);
  publish();
  release();
  if (error) std::rethrow_exception(error);
}

void job_state::report(std::exception_ptr error) noexcept {
  const job_metadata* const data = metadata_if_any();
  if (data == nullptr || data->errors == nullptr) {
    future_state::report(std::move(error));
    return;
  }
  data->errors->report(std::move(error), name());
}

void run_job(work& item) noexcept {
  auto& job = static_cast<job_state&>(item);
  if (!job.try_claim()) {
    job.release();  // A tombstone: it was cancelled in the queue.
    return;
  }
  job.host()->on_begun(job);
  job.start();
}

void start_claimed_job(work& item) noexcept { static_cast<job_state&>(item).start(); }

bool is_freeing_job() noexcept { return jobs_being_freed > 0; }

bool is_new_job(const work& item) noexcept {
  return item.run == &run_job && static_cast<const job_state&>(item).is_new_work();
}

const job_state* job_of(const work& item) noexcept {
  if (item.run == &run_frame || item.run == &race_arm::start) {
    return static_cast<const frame&>(item).node->job();
  }
  if (item.run == &switch_job::run_return) return static_cast<const switch_job&>(item).origin_job();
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
  // It may hold another job, as after `execute(std::move(job))`.
  static constinit thread_local trampoline drops;
  drops.run(*job_, if_dropped_ == outcome::rejected ? &drop_unless_claimed<outcome::rejected>
                                                    : &drop_unless_claimed<outcome::cancelled>);
}

}  // namespace weft::detail

std::string_view weft::current_job_name() noexcept {
  detail::stop_node* const scope = detail::this_thread.scope;
  return scope != nullptr ? scope->job()->name() : std::string_view();
}
