#include "executor/lifecycle.hpp"

#include <chrono>
#include <stdexcept>
#include <string>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/detail/timed_job.hpp>

#include "runtime/blocking.hpp"
#include "runtime/driver.hpp"
#include "runtime/keep_alive_guard.hpp"

namespace weft::detail {
namespace {

/// Whether the running task is part of a job of `host`, even if it has switched executors since.
bool task_belongs_to(const job_host& host) noexcept {
  return this_thread.node != nullptr && is_inside(*this_thread.node, host);
}

}  // namespace

executor_lifecycle::executor_lifecycle(job_host& host, delegate& executor,
                                       sharded_counters& counters,
                                       std::function<void()> on_terminated) noexcept
    : counters_(counters),
      host_(host),
      delegate_(executor),
      on_terminated_(std::move(on_terminated)) {}

bool executor_lifecycle::reach(std::uint32_t phase) noexcept {
  return (phases_.fetch_or(phase, std::memory_order_seq_cst) & phase) == 0;  // See work_started().
}

void executor_lifecycle::check_drained() noexcept {
  if (counters_.all_work_finished() && reach(drained)) delegate_.on_drained();
}

void executor_lifecycle::terminate() noexcept {
  host_.log().call_hook(on_terminated_);
  reach(ended);
  futex_wake_all(&phases_);
  termination_.subtract(1);
}

work_list executor_lifecycle::take_timed(bool periodic_only) noexcept {
  work_list jobs;
  const auto take = [&](timer& entry) {
    if (!entry.starts_job()) return false;
    auto& job = static_cast<timed_job&>(entry);
    if (periodic_only && !job.repeats()) return false;
    jobs.push_back(job);
    return true;
  };
  delegate_.for_each_driver([&](driver& each) { each.timers().remove_if(take); });
  return jobs;
}

void executor_lifecycle::cancel_timed(bool periodic_only) noexcept {
  work_list jobs = take_timed(periodic_only);
  while (work* const each = jobs.pop_front()) {
    const runnable dropped(static_cast<job_state&>(*each), outcome::cancelled);
  }
}

void executor_lifecycle::stop_all_jobs() noexcept {
  stop_batch stops;
  for (sharded_counters::shard& each : counters_.shards()) each.root.request_stop(stops);
}

void executor_lifecycle::shutdown() noexcept {
  const keep_alive_guard alive(host_);
  if (!reach(shut_down)) return;
  cancel_timed(true);
  delegate_.on_shutdown();
  check_drained();
}

work_list executor_lifecycle::shutdown_now() noexcept {
  reach(shut_down);
  delegate_.on_shutdown();
  // Timers first: one that expires meanwhile is then found in a queue.
  work_list timed = take_timed(false);
  work_list unstarted;
  delegate_.take_unstarted(unstarted);
  while (work* const each = timed.pop_front()) unstarted.push_back(*each);
  stop_all_jobs();
  check_drained();
  return unstarted;
}

void executor_lifecycle::stop_and_join() noexcept {
  if (is_thread_of(&host_) || task_belongs_to(host_)) {
    die("'" + std::string(host_.name()) +
        "' was destroyed by one of its own tasks, and would wait for that task for ever. Call "
        "shutdown() there, and destroy it from outside.");
  }
  shutdown();
  stop_all_jobs();
  cancel_timed(false);
  delegate_.join();
  keep_alive_guard::wait_for_all(host_);
}

bool executor_lifecycle::block_until_terminated(time_point deadline) noexcept {
  for (;;) {
    const std::uint32_t phases = phases_.load(std::memory_order_seq_cst);  // Pairs with reach().
    if ((phases & ended) != 0) return true;
    if (std::chrono::steady_clock::now() >= deadline) return false;
    futex_wait(phases_, phases, deadline);
  }
}

bool executor_lifecycle::await_termination(any_duration timeout) {
  if (is_terminated() || timeout.get().count() <= 0) return is_terminated();
  if (is_thread_of(&host_) || task_belongs_to(host_)) {
    throw std::logic_error("weft: await_termination would wait for its own caller, a task of '" +
                           std::string(host_.name()) + "'. Call it from outside the pool.");
  }
  require_may_block("await_termination", nullptr);
  return block_until_terminated(after(std::chrono::steady_clock::now(), timeout.get()));
}

countdown::waiting executor_lifecycle::terminated() {
  if (task_belongs_to(host_)) {
    throw std::logic_error("weft: terminated() would wait for its own caller, a task of '" +
                           std::string(host_.name()) + "'. Await it from another executor.");
  }
  return termination_.wait();
}

}  // namespace weft::detail
