#include "jobs/job_host.hpp"

#include <utility>

#include <weft/detail/typed_jobs.hpp>

namespace weft::detail {

status admit(job_host& host, runnable job, submitter from) {
  return host.admit(std::move(job), from);
}

bool is_inside(stop_node& node, const job_host& host) noexcept {
  node.link();
  for (job_state* job = node.job(); job != nullptr;
       job = job->parent() != nullptr ? job->parent()->job() : nullptr) {
    if (job->host() == &host) return true;
  }
  return false;
}

}  // namespace weft::detail
