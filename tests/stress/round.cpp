#include "stress/round.hpp"

#include <algorithm>
#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "stress/branch.hpp"
#include "stress/checks.hpp"
#include "stress/job_probe.hpp"
#include "stress/virtual_clients.hpp"
#include "support/captured.hpp"

namespace weft::stress {
namespace {

/// A thread outside the executors, which submits trees and cancels some.
class client {
 public:
  client(world& shared, random_source rng) : shared_(shared), rng_(rng) {}

  void run() {
    // No task moves to this one, so it can be destroyed while they run.
    std::unique_ptr<executor> own = rng_.one_in(2) ? shared_.make_executor(rng_) : nullptr;
    for (int left = rng_.between(1, 12); left > 0; --left) {
      executor& shared = shared_.any_executor(rng_);
      try {
        act(own != nullptr && rng_.one_in(2) ? *own : shared);
      } catch (...) {
        shared_.absorb(std::current_exception());
      }
      if (rng_.one_in(3)) std::this_thread::sleep_for(rng_.short_duration());
    }
    if (rng_.one_in(2)) own.reset();
    jobs_.collect(shared_);
  }

 private:
  void act(executor& target) {
    branch tree = any_root(shared_, rng_);
    const random_source victim = rng_.split();
    switch (rng_.below(9)) {
      case 0:
        target.execute([tree = std::move(tree)]() mutable { return grow(tree.child()); });
        break;
      case 1:
        sync_wait(grow(std::move(tree)));
        break;
      case 2:
        jobs_.cancel_any(victim);
        break;
      case 3:
        wait_until_interrupted(target, std::move(tree));
        break;
      case 4:
        if (auto* const pool = dynamic_cast<work_stealing_pool*>(&target)) {
          pool->block_on(grow(std::move(tree)));
          break;
        }
        [[fallthrough]];
      default:
        jobs_.submit(target, std::move(tree));
    }
  }

  template <class Future>
  void get_until_stopped(Future& job, const std::stop_token& token) {
    if (rng_.one_in(2)) {
      job.wait_interruptibly(token);
      check(job.is_ready(), "a wait that returns has seen the job end");
    }
    job.get_interruptibly(token);
  }

  void wait_until_interrupted(executor& target, branch tree) {
    std::stop_source interrupt;
    const std::stop_token token = interrupt.get_token();
    static_cast<void>(shared_.any_unbounded(rng_).schedule_after(
        rng_.short_duration(), [interrupt]() mutable { interrupt.request_stop(); }));
    future<> job = target.spawn(grow(std::move(tree)), {}, token);
    const shared_future<> copy = rng_.one_in(2) ? job.share() : shared_future<>();
    try {
      if (copy.valid()) {
        get_until_stopped(copy, token);
      } else {
        get_until_stopped(job, token);
      }
    } catch (...) {
      check(token.stop_requested() || job.is_ready() || copy.is_ready(),
            "a wait ends only for a reason");
      shared_.absorb(std::current_exception());
    }
  }

  world& shared_;
  random_source rng_;
  submitted_jobs jobs_;
};

void run_any_client(world& shared, random_source rng) {
  switch (rng.below(12)) {
    case 0:
      replay_in_virtual_time(rng);
      break;
    case 1:
      step_beside_pools(shared, rng);
      break;
    case 2:
      hold_clock_for_pool(shared, rng);
      break;
    default:
      client(shared, rng).run();
  }
}

void reconfigure(world& shared, random_source rng) {
  thread_pool& pool = shared.any_thread_pool(rng);
  const int core = rng.below(4);
  pool.reconfigure({.core_threads = core,
                    .max_threads = rng.between(std::max(core, 1), 5),
                    .keep_alive = rng.short_duration() + std::chrono::microseconds(1),
                    .on_reject = shared.any_policy(rng),
                    .allow_core_timeout = rng.one_in(3)});
  try {
    pool.reconfigure({.queue_capacity = rng.between(1, 8)});
  } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): a synchronous queue.
  }
  if (rng.one_in(3)) pool.prestart();
}

void disturb(world& shared, random_source rng) {
  executor& target = shared.any_executor(rng);
  try {
    if (rng.one_in(16)) {
      target.shutdown();
    } else if (rng.one_in(16)) {
      shared.shutdown_now(target, rng);
    } else {
      reconfigure(shared, rng);
    }
  } catch (...) {
    shared.absorb(std::current_exception());
  }
}

/// Wakes no executor's thread, so it cannot make up for a lost wake-up.
void look_inside(world& shared, random_source& rng) {
  executor& target = shared.any_executor(rng);
  check_stats(target.stats());
  if (rng.one_in(8)) {
    const std::string dump = rng.one_in(2) ? dump_tasks() : dump_tasks(target);
    check(dump.find(target.name()) != std::string::npos, "the dump names each executor");
  }
  std::this_thread::sleep_for(rng.short_duration());
}

bool has_logged_errors(const testing::captured_log& log) {
  return std::ranges::any_of(log.lines(), [](const std::string& line) {
    return line.find("unobserved error") != std::string::npos;
  });
}

}  // namespace

void play_round(std::uint64_t seed, int workers) {
  random_source rng = random_source(seed).split().split();
  const testing::captured_log log;
  world shared(rng.split(), workers);
  random_source looks = rng.split();
  {
    relaxed_counter busy;
    std::vector<std::jthread> clients;
    for (int left = rng.between(1, 3); left > 0; --left) {
      busy.add();
      clients.emplace_back([&, own = rng.split()] {
        run_any_client(shared, own);
        busy.add(-1);
      });
    }
    for (int left = rng.below(8); left > 0; --left) {
      look_inside(shared, looks);
      disturb(shared, rng.split());
    }
    while (busy.get() > 0) look_inside(shared, looks);
  }
  if (rng.one_in(2)) {
    while (shared.roots.get() > 0) look_inside(shared, looks);
  }
  shared.close(rng);
  detail::release_blocking_pool();
  // An error has no handler in sync_wait, and there goes to the log, which leaves lines out.
  check(shared.unseen_errors() == 0 || has_logged_errors(log), "no error is silent");
}

}  // namespace weft::stress
