#include "strand/strand_core.hpp"

#include <memory>
#include <utility>

#include <weft/strand.hpp>

#include "platform/process_exit.hpp"
#include "runtime/blocking.hpp"

namespace weft {
namespace detail {

strand_core::strand_core(executor_core& base) : executor_core(&base), work{}, base_(base) {
  run = [](work& self) noexcept { static_cast<strand_core&>(self).run_turn(); };
  lifecycle().on_thread_start();
}

void strand_core::attach() {
  const keep_alive_guard alive(base_);
  base_.lifecycle().work_started();
  base_.lifecycle().strands().add(in_base_);
  // After the list, or the thread could see no reason to stay and time out.
  base_.require_thread();
  // After both: either this sees the base's shutdown, or that sees this strand.
  if (base_.is_shutdown()) lifecycle().shutdown();
}

void strand_core::post(work& item) noexcept {
  const keep_alive_guard alive(*this);
  {
    const brief_lock_guard guard(lock_);
    queue_.push(item);
    if (!std::exchange(is_idle_, false)) return;
  }
  base_.post(*this);
}

void strand_core::requeue(work& item) noexcept {
  const brief_lock_guard guard(lock_);
  queue_.push_yielded(item, tree_);
}

void strand_core::post_fork(work& child) noexcept {
  const brief_lock_guard guard(lock_);
  queue_.push_fork(child, tree_);
}

bool strand_core::checkpoint() noexcept {
  if (base_.checkpoint()) return true;
  const brief_lock_guard guard(lock_);
  return !queue_.empty();
}

void strand_core::count_wait(wait_source source, int change) noexcept {
  base_.count_wait(source, change);
}

time_point strand_core::now() const noexcept {
  const brief_lock_guard guard(lock_);  // Until it is drained, the base cannot go.
  return is_drained_ ? scheduler_base::now() : base_.now();
}

void strand_core::run_turn() noexcept {
  const keep_alive_guard alive(*this);
  auto& owner = static_cast<executor_core&>(*thread_owner());
  do {
    if (work* const item = next_piece()) run_piece(*item);
    if (try_go_idle()) return;
    // After each piece, not by budget: a plain job may take any time, and spends none.
  } while (!base_.checkpoint() && !owner.lifecycle().is_halted());
  base_.requeue(*this);
}

void strand_core::run_piece(work& item) noexcept {
  scheduler* const home = std::exchange(this_thread.home, this);
  local_deque* const deque = std::exchange(this_thread.deque, nullptr);  // No thief may help.
  const scheduler* const outer = std::exchange(current_context->strand, outermost_strand());
  const job_state* const job = job_of(item);
  running_.store(job, std::memory_order_relaxed);
  thread_owner()->set_strand_job(job);

  item.run(item);

  thread_owner()->set_strand_job(nullptr);
  running_.store(nullptr, std::memory_order_relaxed);
  tree_.reset();
  current_context->strand = outer;
  this_thread.deque = deque;
  this_thread.home = home;
}

work* strand_core::next_piece() noexcept {
  const brief_lock_guard guard(lock_);
  return queue_.pop(tree_);
}

bool strand_core::try_go_idle() noexcept {
  {
    const brief_lock_guard guard(lock_);
    if (!queue_.empty()) return false;
    is_idle_ = true;
    if (!is_drained_) return true;
  }
  terminate();
  return true;
}

void strand_core::take_unstarted(work_list& jobs) noexcept {
  const lock_guard guard(lock_);
  queue_.take_if(&is_new_job, jobs);
}

bool strand_core::for_each_queued(const job_visitor& visit) noexcept {
  fifo_cursor cursor;
  in_steps([&] {
    const lock_guard guard(lock_);
    return queue_.step(cursor, only_new_jobs(visit));
  });
  return true;
}

void strand_core::fill_stats(executor_stats& stats) {
  counters().fill(stats, {running_.load(std::memory_order_relaxed)});
}

timer_queue& strand_core::timers_for(timed_job& job) {
  timer_queue& timers = task_driver().timers();
  const lock_guard guard(timed_lock_);
  timed_.emplace(&job, &timers);
  return timers;
}

void strand_core::forget_timer(job_state& job) noexcept {
  const brief_lock_guard guard(timed_lock_);
  timed_.erase(&job);
}

void strand_core::retire(job_state& job) noexcept {
  forget_timer(job);
  executor_core::retire(job);
}

void strand_core::on_dropped(job_state& job) noexcept {
  forget_timer(job);
  executor_core::on_dropped(job);
}

work_list strand_core::take_timed(bool periodic_only) noexcept {
  work_list jobs;
  const lock_guard guard(timed_lock_);
  for (const auto& [each, timers] : timed_) {
    auto& job = static_cast<timed_job&>(*each);
    if ((!periodic_only || job.repeats()) && timers->disarm(job)) jobs.push_back(job);
  }
  return jobs;
}

void strand_core::on_drained() noexcept {
  {
    const brief_lock_guard guard(lock_);
    is_drained_ = true;
    if (!is_idle_) return;
  }
  terminate();
}

void strand_core::terminate() noexcept {
  const keep_alive_guard alive(*this);
  const keep_alive_guard base_alive(base_);
  base_.lifecycle().strands().remove(in_base_);
  lifecycle().terminate();
  base_.work_finished();
  drop_owner(alive);
}

void strand_core::drop_owner(const keep_alive_guard& alive) noexcept {
  // acq_rel pairs with the other owner's, whose guard is then counted.
  if (owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) alive.take_ownership();
}

void strand_core::join() noexcept {
  if (could_block_for(thread_owner()) && !task_belongs_to(*this) && !is_freeing_job()) {
    lifecycle().block_until_terminated(time_point::max());
  }
}

bool strand_core::stop_and_join() noexcept {
  const keep_alive_guard alive(*this);
  // In a job that exits, and in a forked child, it is left to the destructor of its base.
  if (!is_terminated() && !is_exiting_from_job() && !lifecycle().is_in_forked_child()) {
    lifecycle().stop();
    if (!is_terminated()) join();
  }
  drop_owner(alive);
  return false;
}

}  // namespace detail

strand::strand(executor& base) : executor(std::make_unique<detail::strand_core>(core_of(base))) {
  static_cast<detail::strand_core&>(core()).attach();
}

}  // namespace weft
