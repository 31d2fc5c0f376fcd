#include "executor/lifecycle.hpp"

#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include <weft/coro/detail/checks.hpp>

#include "executor/executor_core.hpp"
#include "platform/process_exit.hpp"
#include "runtime/blocking.hpp"
#include "runtime/driver.hpp"
#include "runtime/keep_alive_guard.hpp"
#include "runtime/manual_registration.hpp"
#include "runtime/thread_starter.hpp"

namespace weft::detail {
namespace {

constexpr std::chrono::seconds patience_at_exit{1};
/// Threads do not announce that they are idle, since that would cost every job.
constexpr std::chrono::milliseconds look_at_exit{1};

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

std::shared_ptr<guest_loop> executor_lifecycle::guest(guest_loop::factory make) {
  const lock_guard guard(guests_lock_);
  if (guest_ == nullptr) guest_ = make();
  return guest_;
}

guest_loop* executor_lifecycle::guest_if_made() noexcept {
  const lock_guard guard(guests_lock_);
  return guest_.get();
}

std::weak_ptr<void> executor_lifecycle::lifetime() {
  const lock_guard guard(guests_lock_);
  if (lifetime_ == nullptr && !is_closed_to_guests_) lifetime_ = std::make_shared<bool>();
  return lifetime_;
}

void executor_lifecycle::close_to_guests() noexcept {
  {
    const lock_guard guard(guests_lock_);
    is_closed_to_guests_ = true;
    lifetime_ = nullptr;
  }
  if (guest_loop* const loop = guest_if_made()) loop->drop_waits();
}

void executor_lifecycle::terminate() noexcept {
  close_to_guests();
  host_.log().call_hook(on_terminated_);
  reach(ended);
  futex_wake_all(&phases_);
  if (reached(wakes_loops)) manual_registration::wake_loops();
  termination_.subtract(1);
}

void executor_lifecycle::on_awaits_other() noexcept {
  if (!reached(awaits_other) && reach(awaits_other)) futex_wake_all(&phases_);
}

void executor_lifecycle::cancel_timed(bool periodic_only) noexcept {
  work_list jobs = delegate_.take_timed(periodic_only);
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
  strands_.for_each([](executor_core& each) { each.lifecycle().shutdown(); });
  check_drained();
}

work_list executor_lifecycle::shutdown_now() noexcept {
  reach(shut_down);
  delegate_.on_shutdown();
  // Timers first: one that expires meanwhile is then found in a queue.
  work_list timed = delegate_.take_timed(false);
  work_list unstarted;
  delegate_.take_unstarted(unstarted);
  while (work* const each = timed.pop_front()) unstarted.push_back(*each);
  stop_all_jobs();
  check_drained();
  return unstarted;
}

void executor_lifecycle::stop() noexcept {
  shutdown();
  stop_all_jobs();
  cancel_timed(false);
  strands_.for_each([](executor_core& each) { each.lifecycle().stop(); });
}

bool executor_lifecycle::is_in_forked_child() const noexcept {
  const pid_t process = process_of_threads_.load(std::memory_order_relaxed);
  return process != 0 && process != ::getpid();
}

bool executor_lifecycle::stop_and_join() noexcept {
  if (is_in_forked_child()) return false;
  if (is_exiting_from_job()) begin_holding_main_thread();
  if (is_thread_of(&host_) || thread_starter::has_started_this_thread(host_.log()) ||
      task_belongs_to(host_)) {
    if (!is_exiting_from_job()) {
      die('\'' + std::string(host_.name()) +
          "' was destroyed by one of its own tasks, and would wait for that task for ever. Call "
          "shutdown() there, and destroy it from outside.");
    }
    halt();
    return false;
  }
  stop();
  const bool has_threads = process_of_threads_.load(std::memory_order_relaxed) != 0;
  if (has_threads && is_exiting_from_job() && !terminates_without_exiting_job()) {
    host_.log().warn(topic::threads, "exit leaves jobs unfinished: none has run for a second");
    halt();
    return false;
  }
  delegate_.join();
  keep_alive_guard::wait_for_all(host_);
  if (guest_loop* const loop = guest_if_made()) loop->close();
  return true;
}

/// Nothing is cancelled or refused, which would send exceptions into threads that expect none. The
/// statics that jobs use are destroyed next, so those that are running get time to end.
void executor_lifecycle::halt() noexcept {
  reach(halted);
  delegate_.on_halted();
  const int own = is_thread_of(&host_) ? 1 : 0;
  const time_point give_up = std::chrono::steady_clock::now() + patience_at_exit;
  while (delegate_.busy_threads() > own && std::chrono::steady_clock::now() < give_up) {
    std::this_thread::sleep_for(look_at_exit);
  }
}

/// False once nothing has run for a while: what is left waits for the job that called `exit`.
bool executor_lifecycle::terminates_without_exiting_job() noexcept {
  for (time_point last_busy = std::chrono::steady_clock::now();;) {
    if (block_until_terminated(std::chrono::steady_clock::now() + look_at_exit)) return true;
    const time_point now = std::chrono::steady_clock::now();
    if (delegate_.busy_threads() > 0) last_busy = now;
    delegate_.for_each_driver([&](driver& each) {
      if (each.io_in_flight() > 0) last_busy = now;
    });
    if (now - last_busy > patience_at_exit) return false;
  }
}

bool executor_lifecycle::block_until_terminated(time_point deadline) noexcept {
  if (block_until_reached(ended | awaits_other, deadline) && !is_terminated()) {
    reach(wakes_loops);  // Either terminate() sees this, or we see that.
    manual_registration::run_own_loop_until([this] { return is_terminated(); }, deadline);
  }
  return block_until_reached(ended, deadline);
}

bool executor_lifecycle::block_until_reached(std::uint32_t any_of, time_point deadline) noexcept {
  for (;;) {
    const std::uint32_t phases = phases_.load(std::memory_order_seq_cst);  // Pairs with reach().
    if ((phases & any_of) != 0) return true;
    if (std::chrono::steady_clock::now() >= deadline) return false;
    futex_wait(phases_, phases, deadline);
  }
}

bool executor_lifecycle::await_termination(any_duration timeout) {
  if (is_terminated() || timeout.get().count() <= 0) return is_terminated();
  if (is_thread_of(host_.thread_owner()) || task_belongs_to(host_)) {
    throw std::logic_error("weft: await_termination would wait for its own caller, a task of '" +
                           std::string(host_.name()) + "'. Call it from outside the pool.");
  }
  require_may_block("await_termination", host_.thread_owner());
  const bool has_ended =
      block_until_terminated(after(std::chrono::steady_clock::now(), timeout.get()));
  hold_main_thread_during_exit();
  return has_ended;
}

countdown::waiting executor_lifecycle::terminated() {
  if (task_belongs_to(host_)) {
    throw std::logic_error("weft: terminated() would wait for its own caller, a task of '" +
                           std::string(host_.name()) + "'. Await it from another executor.");
  }
  const bool shares_threads = context_in(host_.thread_owner()) != nullptr;
  return termination_.wait(shares_threads ? wait_source::inside : wait_source::outside_work);
}

}  // namespace weft::detail
