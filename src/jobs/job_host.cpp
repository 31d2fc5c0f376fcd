#include "jobs/job_host.hpp"

#include <stdexcept>
#include <string>
#include <utility>

#include <weft/detail/typed_jobs.hpp>

#include "platform/process_exit.hpp"
#include "runtime/manual_registration.hpp"

namespace weft::detail {
namespace {

/// Whether `matches` holds for a host that the running task belongs to.
template <class Matches>
bool any_host_of_task(Matches matches) {
  if (this_thread.scope == nullptr) return false;
  for (const job_state* job = this_thread.scope->job(); job != nullptr;
       job = job->enclosing_job()) {
    for (job_host* each = job->host(); each != nullptr; each = each->base()) {
      if (matches(*each)) return true;
    }
  }
  return false;
}

}  // namespace

void require_same_copy(const job_host& host, const job_state& job) {
  if (!host.is_of_this_copy() && job.is_coroutine()) {
    throw std::logic_error("weft: '" + std::string(host.name()) +
                           "' belongs to another copy of weft. " + std::string(one_copy_advice));
  }
}

status admit(job_host& host, runnable job, submitter from, const std::stop_token& stop) {
  require_same_copy(host, *job.get());
  status admitted = host.admit(std::move(job), from, stop);
  if (!admitted.ok()) hold_main_thread_during_exit();
  return admitted;
}

bool is_inside(stop_node& node, const job_host& host) noexcept {
  node.link();
  for (const job_state* job = node.job(); job != nullptr; job = job->enclosing_job()) {
    if (job->host() == &host) return true;
  }
  return false;
}

bool task_belongs_to(const job_host& host) noexcept {
  return any_host_of_task([&](const job_host& each) { return &each == &host; });
}

void note_wait_for(const scheduler* target) noexcept {
  if (target == nullptr || !manual_registration::exists()) return;
  any_host_of_task([&](job_host& each) {
    if (each.thread_owner() != target) each.on_awaits_other();
    return false;
  });
}

}  // namespace weft::detail
