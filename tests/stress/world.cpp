#include "stress/world.hpp"

#include <poll.h>

#include <array>
#include <chrono>
#include <functional>
#include <limits>
#include <string>
#include <thread>
#include <utility>

#include <weft/io/errors.hpp>

#include "stress/checks.hpp"

namespace weft::stress {
namespace {

struct no_thread_error : std::runtime_error {
  no_thread_error() : std::runtime_error("no thread") {}
};

thread_factory unreliable_factory(random_source rng) {
  return [rng](std::function<void()> body) mutable {
    if (rng.one_in(3)) throw no_thread_error();
    return std::thread(std::move(body));
  };
}

void run_to_end(run_loop& loop) { loop.run(); }

/// As another library's event loop would.
void poll_to_end(run_loop& loop) {
  pollfd watched{.fd = loop.native_handle(), .events = POLLIN, .revents = 0};
  for (loop.poll(); !loop.is_terminated(); loop.poll()) ::poll(&watched, 1, -1);
}

queue_spec any_queue(random_source& rng) {
  const int capacity = rng.between(1, 6);
  const std::array kinds{queue::array(capacity), queue::linked(capacity),   queue::linked(),
                         queue::synchronous(),   queue::priority(capacity), queue::priority()};
  return rng.pick(kinds);
}

}  // namespace

void await_and_check(executor& closing) {
  check(closing.await_termination(std::chrono::hours::max()), "an executor terminates");
  const executor_stats stats = closing.stats();
  check_stats(stats);
  check(stats.task_count == stats.completed_task_count, "every admitted job ends");
  check(stats.pool_size == 0, "a terminated executor has no thread");
  check(stats.pending_timer_count == 0, "a terminated executor has no timer");
  check(stats.io_in_flight_count == 0, "a terminated executor has no I/O in flight");
}

void check_stats(const executor_stats& stats) {
  check(stats.queued_count >= 0 && stats.active_count >= 0 && stats.suspended_count >= 0 &&
            stats.pending_timer_count >= 0 && stats.io_in_flight_count >= 0,
        "no count is negative");
  check(stats.task_count == stats.queued_count + stats.active_count + stats.suspended_count +
                                stats.completed_task_count,
        "the job counts add up");
  check(stats.pool_size <= stats.largest_pool_size, "no pool is above its largest size");
}

world::world(random_source rng, int workers) : uses_io(!rng.one_in(3)), workers_(workers) {
  for (int left = rng.between(1, 2); left > 0; --left) {
    unbounded_.push_back(executors_.emplace_back(make_stealing_pool(rng)).get());
  }
  for (int left = rng.between(1, 2); left > 0; --left) {
    std::unique_ptr<thread_pool> pool = make_thread_pool(rng);
    thread_pools_.push_back(pool.get());
    executors_.push_back(std::move(pool));
  }
  if (rng.one_in(2)) add_run_loop(rng.one_in(2));
  for (int left = rng.below(3); left > 0; --left) add_strand(*rng.pick(executors_));
  for (const auto& each : executors_) all_.push_back(each.get());
}

world::world() = default;

void world::add_run_loop(bool is_polled) {
  auto loop = std::make_unique<run_loop>(run_loop_options{.on_error = absorber()});
  loop_thread_ = std::jthread(is_polled ? &poll_to_end : &run_to_end, std::ref(*loop));
  unbounded_.push_back(executors_.emplace_back(std::move(loop)).get());
}

void world::add_strand(executor& base) {
  try {
    unbounded_.push_back(executors_.emplace_back(std::make_unique<strand>(base)).get());
  } catch (...) {
    absorb(std::current_exception());
  }
}

void world::confine_to(test_executor& only, history& steps) {
  all_ = unbounded_ = {&only};
  steps_ = &steps;
  confined_at_ = only.now();
}

void world::record_step(random_source identity) {
  if (is_confined()) steps_->emplace_back(identity.below(1 << 30), now() - confined_at_);
}

thread_pool_options world::overflow_options() {
  return {.core_threads = 0,
          .max_threads = std::numeric_limits<int>::max(),
          .queue = queue::synchronous(),
          .name = std::string(overflow_name),
          .on_error = absorber()};
}

std::unique_ptr<executor> world::make_executor(random_source& rng) {
  if (rng.one_in(2)) return make_stealing_pool(rng);
  return make_thread_pool(rng);
}

std::unique_ptr<work_stealing_pool> world::make_stealing_pool(random_source& rng) {
  const int random_workers = rng.between(1, 4);
  return std::make_unique<work_stealing_pool>(work_stealing_pool_options{
      .threads = workers_ > 0 ? workers_ : random_workers,
      .name = "stealing-" + std::to_string(rng.below(1000)),
      .on_error = absorber(),
      .stall_threshold = std::chrono::milliseconds(rng.one_in(2) ? 1 : 1000),
      .record_timings = rng.one_in(4)});
}

std::unique_ptr<test_executor> world::make_test_executor(random_source& rng) {
  test_executor_options options{.name = std::string(test_executor_name), .on_error = absorber()};
  if (!rng.one_in(4)) options.seed = rng.below(1 << 30);
  return std::make_unique<test_executor>(std::move(options));
}

std::unique_ptr<thread_pool> world::make_thread_pool(random_source& rng) {
  const int core = rng.below(3);
  return std::make_unique<thread_pool>(thread_pool_options{
      .core_threads = core,
      .max_threads = rng.between(std::max(core, 1), 4),
      .keep_alive = rng.one_in(2) ? rng.short_duration() + std::chrono::microseconds(1)
                                  : std::chrono::microseconds(std::chrono::hours(1)),
      .queue = any_queue(rng),
      .on_reject = any_policy(rng),
      .name = "threads-" + std::to_string(rng.below(1000)),
      .allow_core_timeout = rng.one_in(3),
      .growth = rng.one_in(2) ? growth::queue_first : growth::threads_first,
      .thread_factory = rng.one_in(5) ? unreliable_factory(rng.split()) : thread_factory(),
      .before_execute = [this] { open_hooks_.add(); },
      .after_execute = [this](const std::exception_ptr&) { open_hooks_.add(-1); },
      .on_error = absorber(),
      .record_timings = rng.one_in(4)});
}

rejection_policy world::any_policy(random_source& rng) {
  const std::array<rejection_policy, 8> policies{
      rejection::abort,
      rejection::caller_runs,
      rejection::discard,
      rejection::discard_oldest,
      rejection::wait,
      rejection::wait,
      rejection_handler([](job /*dropped*/) {}),
      rejection_handler([this](job refused) { overflow_.execute(std::move(refused)); })};
  return rng.pick(policies);
}

void world::shutdown_now(executor& target, random_source& rng) {
  random_source choices = rng.split();  // The number of jobs depends on timing.
  for (job& unstarted : target.shutdown_now()) {
    if (choices.one_in(2)) overflow_.execute(std::move(unstarted));
  }
}

void world::throw_planned() {
  unseen_errors_.add();
  throw planned_error();
}

error_handler world::absorber() {
  return [this](const std::exception_ptr& error) {
    const cancelled_error* const cancelled = detail::as_cancellation(error);
    check(cancelled == nullptr || cancelled->bytes_transferred() > 0,
          "a cancellation goes to on_error only if it cut a transfer short");
    absorb(error);
  };
}

void world::absorb(const std::exception_ptr& error) noexcept {
  // NOLINTBEGIN(bugprone-empty-catch)
  try {
    std::rethrow_exception(error);
  } catch (const planned_error&) {
    check(unseen_errors_.add(-1) >= 0, "an exception is delivered once");
  } catch (const cancelled_error&) {
  } catch (const timeout_error&) {
  } catch (const rejected_error&) {
  } catch (const no_thread_error&) {
  } catch (const io::transfer_error& lost) {  // Of a copy that was cancelled with bytes in hand.
    check(lost.code() == std::errc::operation_canceled, lost.what());
  } catch (const std::exception& other) {
    fail(std::string("no exception comes unprovoked, but this did: ") + other.what());
  }
  // NOLINTEND(bugprone-empty-catch)
}

void world::close(random_source& rng) {
  for (const auto& each : executors_) {
    if (rng.one_in(3)) {
      shutdown_now(*each, rng);
    } else {
      each->shutdown();
    }
  }
  for (const auto& each : executors_) await_and_check(*each);
  overflow_.shutdown();
  await_and_check(overflow_);

  check(roots.get() == 0, "every tree is freed");
  check(open_hooks_.get() == 0, "after_execute follows each before_execute");
  check(static_cast<bool>(lock.try_lock()), "the mutex is free in the end");
  check(permits.available() == permit_count, "no permit is lost or made up");
}

}  // namespace weft::stress
