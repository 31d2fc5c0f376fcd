#include "run_loop/loop_core.hpp"

#include <utility>

#include "tracing/trace_control.hpp"

namespace weft::detail {
namespace {

/// A loop may be made for a single call.
core_options without_outside_shards(core_options options) {
  options.shards_outside_threads = false;
  return options;
}

}  // namespace

loop_core::loop_core(core_options options, polled_by threads)
    : executor_core(without_outside_shards(std::move(options))), driver_(threads) {
  trace_if_environment_asks();
}

void loop_core::post(work& item) noexcept {
  const keep_alive_guard alive(*this);
  ready_.push(item);
  if (!driver_.is_current_thread()) driver_.unpark();
}

void loop_core::requeue(work& item) noexcept {
  forks_.record_yield(item, tree_);
  ready_.push(item);
}

bool loop_core::checkpoint() noexcept {
  driver_.poll(now());
  const bool others_wait = has_ready();
  this_thread.budget = others_wait ? 0 : full_budget;
  return others_wait;
}

bool loop_core::has_ready() const noexcept { return !ready_.empty() || !forks_.empty(); }

work* loop_core::pick() {
  forks_next_ = !forks_next_;
  work* const item = forks_next_ ? nullptr : forks_.restore_tree(ready_.pop(), tree_);
  if (item != nullptr) return item;
  return forks_.empty() ? forks_.restore_tree(ready_.pop(), tree_) : forks_.pop(tree_);
}

bool loop_core::run_one() {
  this_thread.budget -= cost_of_wait;
  if (this_thread.budget < 0 || !has_ready()) {
    driver_.poll(now());
    this_thread.budget = full_budget;
  }
  work* const item = pick();
  if (item == nullptr) return false;
  const job_state* const outer = running_.load(std::memory_order_relaxed);  // Polls may nest.
  running_.store(job_of(*item), std::memory_order_relaxed);
  item->run(*item);
  tree_.reset();
  running_.store(outer, std::memory_order_relaxed);
  return true;
}

void loop_core::fill_stats(executor_stats& stats) {
  counters().fill(stats, {running_.load(std::memory_order_relaxed)});
  stats.pool_size = is_terminated() ? 0 : 1;
  stats.largest_pool_size = 1;
}

void loop_core::on_drained() noexcept {
  lifecycle().terminate();
  driver_.unpark();
}

}  // namespace weft::detail
