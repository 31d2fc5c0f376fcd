#include "stress/round.hpp"

#include <algorithm>
#include <chrono>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "stress/branch.hpp"
#include "stress/job_probe.hpp"
#include "stress/verdict.hpp"
#include "support/captured.hpp"

namespace weft::stress {
namespace {

/// A thread outside the executors, which submits trees and cancels some.
class client {
 public:
  client(world& shared, dice roll) : shared_(shared), roll_(roll) {}

  void run() {
    // No task moves to this one, so it can be destroyed while they run.
    std::unique_ptr<executor> own = roll_.one_in(2) ? shared_.make_executor(roll_) : nullptr;
    for (int left = roll_.between(1, 12); left > 0; --left) {
      executor& shared = shared_.any_executor(roll_);
      try {
        act(own != nullptr && roll_.one_in(2) ? *own : shared);
      } catch (...) {
        shared_.absorb(std::current_exception());
      }
      if (roll_.one_in(3)) std::this_thread::sleep_for(roll_.moment());
    }
    if (roll_.one_in(2)) own.reset();
    for (submitted& each : jobs_) collect(each);
  }

 private:
  struct submitted {
    std::shared_ptr<job_probe> probe;
    future<int> pending;
  };

  void act(executor& target) {
    branch tree(shared_, roll_.split(), roll_.below(1 << roll_.below(8)));
    dice victim = roll_.split();
    switch (roll_.below(8)) {
      case 0:
        target.execute([tree = std::move(tree)]() mutable { return grow(tree.child()); });
        break;
      case 1:
        sync_wait(grow(std::move(tree)));
        break;
      case 2:
        if (!jobs_.empty()) {
          submitted& chosen = victim.pick(jobs_);
          chosen.probe->cancel(chosen.pending);
        }
        break;
      default:
        auto probe = std::make_shared<job_probe>();
        future<int> pending = probe->submit(target, std::move(tree));
        jobs_.push_back({std::move(probe), std::move(pending)});
    }
  }

  void collect(submitted& job) {
    try {
      job.probe->gave(job.pending.get());
    } catch (...) {
      job.probe->threw(std::current_exception());
      shared_.absorb(std::current_exception());
    }
  }

  world& shared_;
  dice roll_;
  std::vector<submitted> jobs_;
};

void reconfigure(world& shared, dice roll) {
  thread_pool& pool = shared.any_thread_pool(roll);
  const int core = roll.below(4);
  pool.reconfigure({.core_threads = core,
                    .max_threads = roll.between(std::max(core, 1), 5),
                    .keep_alive = roll.moment() + std::chrono::microseconds(1),
                    .on_reject = shared.any_policy(roll),
                    .allow_core_timeout = roll.one_in(3)});
  try {
    pool.reconfigure({.queue_capacity = roll.between(1, 8)});
  } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): a synchronous queue.
  }
  if (roll.one_in(3)) pool.prestart();
}

void disturb(world& shared, dice roll) {
  executor& target = shared.any_executor(roll);
  try {
    if (roll.one_in(16)) {
      target.shutdown();
    } else if (roll.one_in(16)) {
      shared.shutdown_now(target, roll);
    } else {
      reconfigure(shared, roll);
    }
  } catch (...) {
    shared.absorb(std::current_exception());
  }
}

/// Wakes no executor's thread, so it cannot make up for a lost wake-up.
void look_inside(world& shared, dice& roll) {
  executor& target = shared.any_executor(roll);
  check_stats(target.stats());
  if (roll.one_in(8)) {
    const std::string dump = roll.one_in(2) ? dump_tasks() : dump_tasks(target);
    check(dump.find(target.name()) != std::string::npos, "the dump names each executor");
  }
  std::this_thread::sleep_for(roll.moment());
}

bool has_logged_errors(const testing::captured_log& log) {
  return std::ranges::any_of(log.lines(), [](const std::string& line) {
    return line.find("unobserved error") != std::string::npos;
  });
}

}  // namespace

void play_round(std::uint64_t seed, int workers) {
  dice roll = dice(seed).split().split();
  const testing::captured_log log;
  world shared(roll.split(), workers);
  dice looks = roll.split();
  {
    tally busy;
    std::vector<std::jthread> clients;
    for (int left = roll.between(1, 3); left > 0; --left) {
      busy.add();
      clients.emplace_back([&, own = roll.split()] {
        client(shared, own).run();
        busy.add(-1);
      });
    }
    for (int left = roll.below(8); left > 0; --left) {
      look_inside(shared, looks);
      disturb(shared, roll.split());
    }
    while (busy.get() > 0) look_inside(shared, looks);
  }
  if (roll.one_in(2)) {
    while (shared.roots.get() > 0) look_inside(shared, looks);
  }
  shared.close(roll);
  // An error has no handler in sync_wait, and there goes to the log, which leaves lines out.
  check(shared.unseen_errors() == 0 || has_logged_errors(log), "no error is silent");
}

}  // namespace weft::stress
