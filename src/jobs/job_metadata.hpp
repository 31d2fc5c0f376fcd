#pragma once

#include <memory>
#include <string>

#include <weft/coro/detail/task_context.hpp>
#include <weft/coro/duration.hpp>

namespace weft::detail {

class reporter;
class scheduler;

/// The part of a job that most jobs do without. The context of the job's cancel scope points to it,
/// so the job needs no field for it.
struct job_metadata : job_with_locals {
  std::string name{};
  int priority = 0;
  /// For the future of a strand's job, which may outlive these.
  struct {
    const scheduler* host = nullptr;
    const scheduler* outermost = nullptr;
    const scheduler* thread_owner = nullptr;
  } strand{};
  /// For the histograms: when it became ready, and later when it started.
  time_point stamp{};
  /// Where its error goes if that is left unseen after the job has left its executor.
  std::shared_ptr<reporter> errors{};
};

}  // namespace weft::detail
