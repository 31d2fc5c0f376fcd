// A thread_pool's settings and counters.

#include "thread_pool/pool_core.hpp"

#include <algorithm>
#include <chrono>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <weft/coro/detail/checks.hpp>

#include "executor/registry.hpp"
#include "platform/cpu_set.hpp"
#include "tracing/trace_control.hpp"

namespace weft {
namespace detail {
namespace {

/// Threads beyond these share one shard. So many mostly block, and so rarely meet there.
unsigned worker_shards_for(const pool_limits& limits, int cpus) noexcept {
  return static_cast<unsigned>(std::max({std::min(limits.max_threads, 4 * cpus), cpus, 1}));
}

}  // namespace

pool_core::pool_core(thread_pool_options options, pool_limits limits, int cpus)
    : executor_core({.name = std::move(options.name),
                     .worker_shards = worker_shards_for(limits, cpus),
                     .on_error = std::move(options.on_error),
                     .observers = {.record_timings = options.record_timings,
                                   .before_execute = std::move(options.before_execute),
                                   .after_execute = std::move(options.after_execute)},
                     .on_terminated = std::move(options.on_terminated)}),
      queue_(limits.queue),
      limits_(limits),
      starter_(std::move(options.thread_factory), log()),
      cpus_(cpus),
      driver_(polled_by::several) {
  for (unsigned shard = counters().worker_shards(); shard > 0; --shard) {
    free_shards_.push_back(shard);
  }
  apply(std::move(limits));
  trace_if_environment_asks();
  registry::add(*this);
}

void pool_core::apply(pool_limits limits) noexcept {
  limits_ = std::move(limits);
  queue_.resize(limits_.queue);
  const int core = std::max(limits_.core_threads, 1);
  const int reachable = limits_.can_reach_max() ? limits_.max_threads : core;
  concurrency_.store(std::min(reachable, std::max({core, cpus_, 2})), std::memory_order_relaxed);
  const rejection* const policy = std::get_if<rejection>(limits_.on_reject.get());
  const bool applies = policy != nullptr && limits_.queue.capacity != queue_spec::unbounded;
  policy_to_warn_of_.store(applies ? std::optional(*policy) : std::nullopt,
                           std::memory_order_relaxed);
  if (!limits_.can_reach_max()) {
    log().warn(topic::threads,
               "max_threads is unreachable, because an unbounded queue never fills. Bound the "
               "queue, or set growth to threads_first.");
  }
}

int pool_core::concurrency() const noexcept { return concurrency_.load(std::memory_order_relaxed); }

void pool_core::reconfigure(const thread_pool_changes& changes) {
  // A handler is the user's code, so it is copied and destroyed outside the lock.
  std::shared_ptr<const rejection_policy> old_policy;
  std::shared_ptr<const rejection_policy> new_policy;
  if (changes.on_reject) new_policy = std::make_shared<rejection_policy>(*changes.on_reject);
  const locked guard(*this);
  old_policy = limits_.on_reject;
  apply(limits_.with(changes, new_policy ? new_policy : old_policy));

  start_threads_for_queue();
  admit_blocked();
  spread_resumptions();
  notify_idle();
}

int pool_core::prestart(int at_most) {
  not_negative(at_most, "the number of threads to prestart");
  const locked guard(*this);
  int started = 0;
  // As in the JDK, a pool that is shut down starts threads only for what it still has queued.
  while (started < at_most && size_ < limits_.core_threads && !(is_shutdown() && queue_.empty())) {
    start_thread();
    ++started;
    if (work* const item = next_work(idle_.front()->tree)) give_to_idle(*item);
  }
  return started;
}

void pool_core::for_each_driver(const std::function<void(driver&)>& visit) { visit(driver_); }

queue_lengths pool_core::sample_queues() const noexcept {
  return {.shared = queue_.size() + injected_.size_hint() + resumptions_.size()};
}

bool pool_core::try_lock_patiently() noexcept {
  if (is_in_factory()) return false;
  const time_point give_up = now() + std::chrono::seconds(1);
  while (!lock_.try_lock()) {
    if (now() > give_up) return false;
    std::this_thread::yield();
  }
  return true;
}

bool pool_core::for_each_queued(const job_visitor& visit) noexcept {
  bool has_lock = true;
  const auto in_locked_steps = [&](auto step) {
    in_steps([&] {
      has_lock = has_lock && try_lock_patiently();
      if (!has_lock) return true;
      const locked guard(*this, std::adopt_lock);
      return step();
    });
  };
  std::optional<std::int64_t> left;  // So that it ends although jobs keep coming.
  in_locked_steps([&] {
    if (!left.has_value()) {
      left = queue_.begin_walk();
      for (auto* job = blocked_.front(); job != nullptr; job = blocked_.next(*job)) visit(*job);
    }
    for (int i = 0; i < items_per_step; ++i) {
      const job_state* const job = (*left)-- > 0 ? queue_.walk_on() : nullptr;
      if (job == nullptr) return true;
      visit(*job);
    }
    return false;
  });
  fifo_cursor cursor;  // A timed job that is due waits among the resumptions.
  in_locked_steps([&] { return resumptions_.step(cursor, only_new_jobs(visit)); });
  return has_lock;
}

void pool_core::fill_stats(executor_stats& stats) {
  std::vector<const job_state*> running;
  const locked guard(*this);
  running.reserve(static_cast<std::size_t>(size_));
  for (auto* each = threads_.front(); each != nullptr; each = threads_.next(*each)) {
    running.push_back(each->job);
  }
  counters().fill(stats, std::move(running));
  stats.pool_size = size_;
  stats.largest_pool_size = largest_size_;
}

namespace {

std::unique_ptr<executor_core> make_pool_core(thread_pool_options options) {
  pool_limits limits = pool_limits::from(options);
  return std::make_unique<pool_core>(std::move(options), std::move(limits),
                                     cpu_set::of_this_thread().count());
}

}  // namespace
}  // namespace detail

thread_pool::thread_pool(thread_pool_options options)
    : executor(detail::make_pool_core(std::move(options))) {}

int thread_pool::prestart(int at_most) {
  return static_cast<detail::pool_core&>(core()).prestart(at_most);
}

void thread_pool::reconfigure(const thread_pool_changes& changes) {
  static_cast<detail::pool_core&>(core()).reconfigure(changes);
}

}  // namespace weft
