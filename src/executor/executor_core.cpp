#include "executor/executor_core.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include <weft/coro/detail/tracer.hpp>

#include "executor/registry.hpp"
#include "runtime/blocking.hpp"

namespace weft::detail {
namespace {

std::string name_or_number(std::string name) {
  static constinit std::atomic<int> pools{0};  // Relaxed: only the count matters.
  if (!name.empty()) return name;
  return "pool-" + std::to_string(pools.fetch_add(1, std::memory_order_relaxed) + 1);
}

/// The workers of another pool of the same size may all be submitters.
unsigned outside_shards_for(const core_options& options) noexcept {
  return options.shards_outside_threads ? std::clamp(options.worker_shards, 8U, 64U) : 0;
}

}  // namespace

executor_core::executor_core(core_options options)
    : job_host(name_or_number(std::move(options.name)), std::move(options.on_error),
               outside_shards_for(options)),
      list_hook{},
      counters_(*this, options.worker_shards),
      lifecycle_(*this, *this, counters_, std::move(options.on_terminated)),
      observers_(*this, counters_, std::move(options.observers)),
      admission_(*this, counters_, lifecycle_, observers_) {}

executor_core::executor_core(executor_core* base)
    : job_host(base),
      list_hook{},
      counters_(*this, 0),
      lifecycle_(*this, *this, counters_, nullptr),
      observers_(*this, counters_, {}),
      admission_(*this, counters_, lifecycle_, observers_) {}

executor_core::~executor_core() {
  if (is_strand()) return;  // The log is its base's.
  log().forget_handler();
  log().flush();
}

status executor_core::admit(runnable job, submitter from, const std::stop_token& stop) {
  const keep_alive_guard alive(*this);
  runnable owned = std::move(job);  // Dropped before the guard.
  if (from == submitter::task) {
    require_not_blocked_below(*this);
    require_free_thread(thread_owner(), nullptr);
  }
  if (status entered = admission_.enter(*owned.get()); !entered.ok()) return entered;
  note_waiter(*owned.get());
  tracer* const active = active_tracer();
  if (active == nullptr) return enqueue(owned, from, stop);
  active->on_post(*owned.get());
  status queued = enqueue(owned, from, stop);
  active->on_submitted(*this);
  return queued;
}

void executor_core::admit_timed(timed_job& job) {
  note_waiter(job);
  admission_.admit_timed(job);
}

void executor_core::admit_returning(runnable job) noexcept {
  note_waiter(*job.get());
  admission_.admit_begun(*job.release(), &run_job);
}

void executor_core::note_waiter(const job_state& job) const noexcept {
  if (job.has_open_future()) note_wait_for(thread_owner());
}

status executor_core::enqueue(runnable& job, submitter /*from*/, const std::stop_token& /*stop*/) {
  own_shard().count_queued(*job.get());
  job->run = &run_job;
  post(*job.release());
  return {};
}

void executor_core::retire(job_state& job) noexcept {
  const keep_alive_guard alive(*this);
  own_shard().count_completed(job);
  job.publish_and_release();
  work_finished();
}

work_list executor_core::take_timed(bool periodic_only) noexcept {
  work_list jobs;
  const auto take = [&](timer& entry) {
    if (!entry.starts_job()) return false;
    auto& job = static_cast<timed_job&>(entry);
    if (job.host() != this || (periodic_only && !job.repeats())) return false;
    jobs.push_back(job);
    return true;
  };
  for_each_driver([&](driver& each) { each.timers().remove_if(take); });
  return jobs;
}

void executor_core::shutdown_now_into(unstarted_jobs& all) noexcept {
  const keep_alive_guard alive(*this);
  admission_.extract_all(lifecycle_.shutdown_now(), all);
  lifecycle_.strands().for_each([&](executor_core& each) { each.shutdown_now_into(all); });
}

std::vector<job> executor_core::shutdown_now() {
  unstarted_jobs all;
  shutdown_now_into(all);
  if (all.out_of_memory) std::rethrow_exception(all.out_of_memory);
  return std::move(all.jobs);
}

bool executor_core::stop_and_join() noexcept {
  if (!lifecycle_.stop_and_join()) return false;
  registry::remove(*this);
  return true;
}

executor_stats executor_core::stats() {
  executor_stats stats;
  fill_stats(stats);
  stats.reported_error_count = log().reported_count();
  for_each_driver([&](driver& each) {
    stats.pending_timer_count += each.timers().size();
    stats.io_in_flight_count += each.io_in_flight();
  });
  observers_.fill(stats);
  return stats;
}

}  // namespace weft::detail
