#include "work_stealing/stealing_core.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include <weft/coro/detail/checks.hpp>

#include "executor/registry.hpp"
#include "platform/cpu_set.hpp"
#include "tracing/trace_control.hpp"

namespace weft {
namespace detail {
namespace {

work_stealing_pool_options validated(work_stealing_pool_options options) {
  if (above_zero(options.threads, "threads") > sleep_protocol<>::most_workers) {
    throw std::invalid_argument("weft: threads must be at most " +
                                std::to_string(sleep_protocol<>::most_workers));
  }
  not_negative(options.stall_threshold.get().count(), "stall_threshold");
  return options;
}

}  // namespace

stealing_core::stealing_core(work_stealing_pool_options options, int cpus)
    : executor_core({.name = std::move(options.name),
                     .worker_shards = static_cast<unsigned>(options.threads),
                     .on_error = std::move(options.on_error),
                     .observers = {.record_timings = options.record_timings}}),
      sleepers_(options.threads, std::max(std::min(options.threads, cpus) / 2, 1), most_guests),
      threads_(options.threads),
      cpus_(cpus),
      // With two workers there is no choice to speak of, and loading takes milliseconds.
      victims_(threads_ + most_guests, threads_ > 2 ? topology::of_this_machine() : topology()),
      workers_(static_cast<std::size_t>(threads_) + most_guests),
      made_(static_cast<std::size_t>(threads_)),
      starter_(std::move(options.thread_factory), log()),
      watchdog_(*this, options.stall_threshold.get()) {
  for (int i = 0; i < threads_; ++i) {
    workers_[static_cast<std::size_t>(i)] = std::make_unique<worker>(*this, i);
  }
  spare_guests_.reserve(most_guests);
  trace_if_environment_asks();
  registry::add(*this);
}

void stealing_core::start_threads() {
  lifecycle().on_thread_start();
  for (const auto& each : workers()) {
    each->thread = starter_.start([&self = *each] { self.run(); }, [this] { thread_left(); });
    live_threads_.fetch_add(1, std::memory_order_relaxed);  // None leaves before on_drained().
  }
  watchdog_.start();
}

worker* stealing_core::own_worker() const noexcept {
  const worker_context* const own = context_in(this);
  return own != nullptr ? static_cast<worker*>(own->worker) : nullptr;
}

void stealing_core::post(work& item) noexcept {
  if (worker* const own = own_worker(); own != nullptr && own->takes(item)) {
    own->post(item, band_for(item));
    return;
  }
  const keep_alive_guard alive(*this);
  injection_queue(band_for(item)).push(item);
  wake_for_injected();
}

void stealing_core::post_woken(work& item) noexcept {
  if (worker* const own = own_worker(); own != nullptr && own->takes(item)) {
    own->post_woken(item, band_for(item));
  } else {
    post(item);
  }
}

void stealing_core::wake_for(const worker& victim, int searchers) noexcept {
  if (const std::optional<int> sleeper = sleepers_.claim_sleeper(work_in::worker, searchers)) {
    worker_at(*sleeper).try_first(victim.index());
    worker_at(*sleeper).own_driver().unpark();
  }
}

void stealing_core::wake_for_injected() noexcept {
  if (const std::optional<int> sleeper = sleepers_.claim_sleeper(work_in::injection_queue)) {
    worker_at(*sleeper).own_driver().unpark();
  }
}

void stealing_core::wake_more_thieves(worker& finder) noexcept {
  constexpr int fan_out = 2;
  const int enough = sleepers_.searchers() + fan_out;
  if (!sleepers_.lacks_searcher(work_in::worker, enough)) return;
  std::int64_t in_sight = 0;
  for (const band in : bands()) {
    in_sight += injection_queue(in).size_hint() + finder.ready(in).size_hint();
  }
  const worker* victim = &finder;
  sleepers_.awake().any_of([&](int index) {
    if (in_sight >= enough) return true;
    const std::int64_t forks = worker_at(index).forks_hint();
    if (forks > 0) victim = &worker_at(index);
    in_sight += forks;
    return false;
  });
  const auto wanted = static_cast<int>(std::min<std::int64_t>(in_sight, enough));
  for (int i = 0; i < fan_out; ++i) wake_for(*victim, wanted);
}

void stealing_core::wake_if_work_is_left() noexcept {
  if (std::ranges::any_of(bands(), [this](band in) { return !injection_queue(in).empty(); })) {
    wake_for_injected();
  } else if (sleepers_.lacks_searcher(work_in::worker)) {
    sleepers_.awake().any_of([this](int index) {
      const bool has_work = worker_at(index).needs_thief();
      if (has_work) wake_thief(worker_at(index));
      return has_work;
    });
  }
}

driver& stealing_core::task_driver() {
  if (worker* const own = own_worker(); own != nullptr && !own->is_guest())
    return own->own_driver();
  // Each outside thread keeps to one wheel, so several of them rarely share a lock.
  static constinit std::atomic<unsigned> threads_seen{0};  // Relaxed: any number will do.
  thread_local const unsigned number = threads_seen.fetch_add(1, std::memory_order_relaxed);
  return workers_[number % workers().size()]->own_driver();
}

poller* stealing_core::any_poller() noexcept {
  for (const auto& each : workers()) {
    if (poller* const source = each->own_driver().io()) return source;
  }
  return nullptr;
}

queue_lengths stealing_core::sample_queues() const noexcept {
  worker* const own = own_worker();
  queue_lengths lengths{.shared = 0, .own = own != nullptr ? 0 : -1};
  for (const band in : bands()) {
    lengths.shared += injection_queues_[in].size_hint();
    if (own != nullptr) lengths.own += own->ready(in).size_hint();
  }
  return lengths;
}

int stealing_core::busy_threads() noexcept {
  return static_cast<int>(std::ranges::count_if(workers_and_guests(), [](const auto& each) {
    // Pairs with worker::mark_parked(), and with worker::sleep(): a worker that wakes is counted,
    // or sees that the pool has halted.
    return !each->metrics().parked.load(std::memory_order_seq_cst);
  }));
}

void stealing_core::on_halted() noexcept {
  // It would report the exiting job as a stall, to a log that may be gone.
  watchdog_.stop();
  watchdog_.join();
}

void stealing_core::take_unstarted(work_list& jobs) noexcept {
  for (const band in : bands()) {
    injection_queue(in).take_if(&is_new_job, jobs);
    for (const auto& each : workers()) each->ready(in).take_if(&is_new_job, jobs);
  }
}

bool stealing_core::for_each_queued(const job_visitor& visit) noexcept {
  const work_visitor visit_item = only_new_jobs(visit);
  for (const band in : bands()) {
    // Against the way that jobs move, so that few are counted twice.
    for (const auto& each : workers_and_guests()) each->ready(in).for_each(visit_item);
    injection_queue(in).for_each(visit_item);
  }
  return true;
}

void stealing_core::for_each_driver(const std::function<void(driver&)>& visit) {
  for (const auto& each : workers()) visit(each->own_driver());
}

void stealing_core::fill_stats(executor_stats& stats) {
  std::vector<const job_state*> running;
  for (const auto& each : workers_and_guests()) {
    running.push_back(each->metrics().job.load(std::memory_order_relaxed));
    stats.steal_count += each->metrics().steals.load(std::memory_order_relaxed);
  }
  counters().fill(stats, std::move(running));
  stats.largest_pool_size = concurrency();
  stats.pool_size = is_terminated() ? 0 : concurrency();
  stats.stall_count = watchdog_.stall_count();
}

void stealing_core::on_drained() noexcept {
  for (const auto& each : workers()) each->own_driver().unpark();
  watchdog_.stop();
  thread_left();
}

void stealing_core::thread_left() noexcept {
  // acq_rel pairs with the others that leave: their stop hooks come before termination.
  if (live_threads_.fetch_sub(1, std::memory_order_acq_rel) == 1) lifecycle().terminate();
}

void stealing_core::join() noexcept {
  lifecycle().block_until_terminated(time_point::max());
  for (const auto& each : workers()) each->thread.join();
  watchdog_.join();
}

}  // namespace detail

work_stealing_pool::work_stealing_pool(work_stealing_pool_options options)
    : executor(std::make_unique<detail::stealing_core>(detail::validated(std::move(options)),
                                                       detail::cpu_set::of_this_thread().count())) {
  static_cast<detail::stealing_core&>(core()).start_threads();
}

}  // namespace weft
