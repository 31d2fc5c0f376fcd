// The part of executor_core that makes it, shuts it down and looks inside.

#include "core/executor_core.hpp"

#include <chrono>
#include <ctime>
#include <stdexcept>
#include <thread>
#include <utility>

#include <weft/coro/detail/checks.hpp>

#include "core/registry.hpp"
#include "diagnostics/log.hpp"

namespace weft::detail {
namespace {

std::string name_or_number(std::string name) {
  static constinit std::atomic<int> pools{0};  // Relaxed: only the count matters.
  if (!name.empty()) return name;
  return "pool-" + std::to_string(pools.fetch_add(1, std::memory_order_relaxed) + 1);
}

/// Whether the running task is part of a job of `core`, here or on a visit elsewhere.
bool task_belongs_to(const executor_core& core) noexcept {
  return this_thread.node != nullptr && is_inside(*this_thread.node, core);
}

}  // namespace

bool is_inside(stop_node& node, const executor_core& core) noexcept {
  node.link();
  for (job_state* job = node.job(); job != nullptr;
       job = job->parent() != nullptr ? job->parent()->job() : nullptr) {
    if (job->executor() == &core) return true;
  }
  return false;
}

executor_core::keep_alive_guard::keep_alive_guard(executor_core& core) noexcept
    : core_(context_in(core) != nullptr ? nullptr : &core) {
  // Relaxed: whatever this thread does to let the destructor go on publishes it.
  if (core_ != nullptr) core_->keep_alive_count_.fetch_add(1, std::memory_order_relaxed);
}

executor_core::keep_alive_guard::~keep_alive_guard() {
  // Release pairs with the acquire in stop_and_join().
  if (core_ != nullptr) core_->keep_alive_count_.fetch_sub(1, std::memory_order_release);
}

executor_core::executor_core(core_options options)
    : list_hook{},
      counters_(options.worker_shards),
      reporter_(std::make_shared<reporter>(name_or_number(std::move(options.name)),
                                           std::move(options.on_error))),
      timings_(options.record_timings),
      hooks_(std::move(options)) {
  prepare_log();
}

executor_core::~executor_core() {
  reporter_->forget_handler();
  reporter_->flush();
}

sharded_counters::shard& executor_core::own_shard() noexcept {
  const worker_context* const own = context_in(*this);
  return counters_.shards()[own != nullptr ? own->shard : 0];
}

time_point executor_core::now() const noexcept { return std::chrono::steady_clock::now(); }

time_point executor_core::coarse_now() const noexcept {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return time_point(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

executor_stats executor_core::stats() {
  executor_stats stats;
  fill_stats(stats);
  stats.rejected_count = rejected_.load(std::memory_order_relaxed);  // Only a statistic.
  stats.reported_error_count = reporter_->reported_count();
  for_each_driver([&](driver& each) {
    stats.pending_timer_count += each.timers().size();
    stats.io_in_flight_count += each.io_in_flight();
  });
  timings_.fill(stats);
  return stats;
}

bool executor_core::reach(std::uint32_t phase) noexcept {
  return (phases_.fetch_or(phase, std::memory_order_seq_cst) & phase) == 0;  // See reached().
}

void executor_core::close_entry() noexcept {
  own_shard().close_entry();
  if (is_shutdown()) check_drained();
}

void executor_core::check_drained() noexcept {
  if (counters_.all_entries_closed() && reach(drained)) on_drained();
}

void executor_core::terminate() noexcept {
  reporter_->call_hook(hooks_.on_terminated);
  reach(ended);
  futex_wake_all(&phases_);
  termination_.subtract(1);
}

void executor_core::take_timed(work_list& jobs, bool periodic_only) noexcept {
  const auto take = [&](timer& entry) {
    if (!entry.starts_job()) return false;
    auto& job = static_cast<timed_job&>(entry);
    if (periodic_only && !job.repeats()) return false;
    jobs.push_back(job);
    return true;
  };
  for_each_driver([&](driver& each) { each.timers().remove_if(take); });
}

void executor_core::cancel_timed(bool periodic_only) noexcept {
  work_list jobs;
  take_timed(jobs, periodic_only);
  while (work* const each = jobs.pop_front()) {
    const runnable dropped(static_cast<job_state&>(*each), outcome::cancelled);
  }
}

void executor_core::stop_everything() noexcept {
  stop_batch stops;
  for (sharded_counters::shard& each : counters_.shards()) each.root.request_stop(stops);
}

void executor_core::shutdown() noexcept {
  const keep_alive_guard alive(*this);
  if (!reach(shut_down)) return;
  cancel_timed(true);
  on_shutdown();
  check_drained();
}

std::vector<job> executor_core::shutdown_now() {
  const keep_alive_guard alive(*this);
  reach(shut_down);
  on_shutdown();
  // Timers first: one that expires meanwhile is then found in a queue.
  work_list timed;
  work_list unstarted;
  take_timed(timed, false);
  take_unstarted(unstarted);
  while (work* const each = timed.pop_front()) unstarted.push_back(*each);
  stop_everything();

  std::vector<job> jobs;
  std::exception_ptr out_of_memory;
  while (work* const each = unstarted.pop_front()) {
    try {
      job handle = hand_out(static_cast<job_state&>(*each), outcome::cancelled);
      if (handle.valid()) jobs.push_back(std::move(handle));
    } catch (const std::bad_alloc&) {
      out_of_memory = std::current_exception();  // Go on, so that every job is cancelled.
    }
  }
  check_drained();
  if (out_of_memory) std::rethrow_exception(out_of_memory);
  return jobs;
}

void executor_core::stop_and_join() noexcept {
  if (is_thread_of(this) || task_belongs_to(*this)) {
    die("'" + std::string(name()) +
        "' was destroyed by one of its own tasks, and would wait for that task for ever. Call "
        "shutdown() there, and destroy it from outside.");
  }
  shutdown();
  stop_everything();
  cancel_timed(false);
  join();
  // A pinned thread is in the last steps of a call. Acquire pairs with ~keep_alive_guard().
  while (keep_alive_count_.load(std::memory_order_acquire) != 0) std::this_thread::yield();
  registry::remove(*this);
}

bool executor_core::block_until_terminated(time_point deadline) noexcept {
  for (;;) {
    const std::uint32_t phases = phases_.load(std::memory_order_seq_cst);  // Pairs with reach().
    if ((phases & ended) != 0) return true;
    if (std::chrono::steady_clock::now() >= deadline) return false;
    futex_wait(phases_, phases, deadline);
  }
}

bool executor_core::await_termination(any_duration timeout) {
  if (is_terminated() || timeout.get().count() <= 0) return is_terminated();
  if (is_thread_of(this) || task_belongs_to(*this)) {
    throw std::logic_error("weft: await_termination would wait for its own caller, a task of '" +
                           std::string(name()) + "'. Call it from outside the pool.");
  }
  require_may_block("await_termination", nullptr);
  return block_until_terminated(detail::after(std::chrono::steady_clock::now(), timeout.get()));
}

countdown::waiting executor_core::terminated() {
  if (task_belongs_to(*this)) {
    throw std::logic_error("weft: terminated() would wait for its own caller, a task of '" +
                           std::string(name()) + "'. Await it from another executor.");
  }
  return termination_.wait();
}

}  // namespace weft::detail
