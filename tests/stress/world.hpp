#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include <weft/weft.hpp>

#include "stress/random_source.hpp"
#include "stress/scratch.hpp"

namespace weft::stress {

/// Relaxed, so that the checks lend the library no ordering and hide no race from a sanitizer.
class relaxed_counter {
 public:
  /// Gives the new count.
  std::int64_t add(std::int64_t amount = 1) noexcept {
    return count_.fetch_add(amount, std::memory_order_relaxed) + amount;
  }
  [[nodiscard]] std::int64_t get() const noexcept { return count_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::int64_t> count_{0};
};

/// What a task throws on purpose.
struct planned_error : std::runtime_error {
  planned_error() : std::runtime_error("planned") {}
};

/// What the tasks of one round share.
class world {
 public:
  static constexpr std::int64_t permit_count = 3;
  static constexpr std::string_view test_executor_name = "virtual";
  static constexpr std::string_view overflow_name = "overflow";

  /// Which steps began, in order, and at what virtual time.
  using history = std::vector<std::pair<int, std::chrono::nanoseconds>>;

  /// With pools.
  world(random_source rng, int workers);
  /// Without pools or I/O, for `confine_to`.
  world();

  /// Makes every step stay on `only`, and adds it to `steps`.
  void confine_to(test_executor& only, history& steps);
  [[nodiscard]] bool is_confined() const noexcept { return steps_ != nullptr; }
  /// A step is known by the state of its generator.
  void record_step(random_source identity);

  // One more executor with random options, which the caller owns.
  [[nodiscard]] std::unique_ptr<executor> make_executor(random_source& rng);
  [[nodiscard]] std::unique_ptr<work_stealing_pool> make_stealing_pool(random_source& rng);
  [[nodiscard]] std::unique_ptr<test_executor> make_test_executor(random_source& rng);

  [[nodiscard]] executor& any_executor(random_source& rng) { return *rng.pick(all_); }
  /// One that never blocks a submitter.
  [[nodiscard]] executor& any_unbounded(random_source& rng) { return *rng.pick(unbounded_); }
  [[nodiscard]] thread_pool& any_thread_pool(random_source& rng) {
    return *rng.pick(thread_pools_);
  }
  [[nodiscard]] rejection_policy any_policy(random_source& rng);

  /// Drops some of the jobs that this gives, and has the others run.
  void shutdown_now(executor& target, random_source& rng);

  [[noreturn]] void throw_planned();
  /// Where every exception ends up. Fails unless it is of a kind that a round provokes.
  void absorb(const std::exception_ptr& error) noexcept;

  /// Shuts the shared executors down, waits for them, and checks that the counts add up.
  void close(random_source& rng);
  /// Planned errors that were thrown and never absorbed.
  [[nodiscard]] std::int64_t unseen_errors() const noexcept { return unseen_errors_.get(); }

  /// Some rounds do without, since a worker that has done I/O never sleeps on a futex again.
  const bool uses_io = false;
  scratch_folder folder;
  weft::mutex lock;
  bool locked = false;  // Guarded by `lock`.
  weft::semaphore permits{permit_count};
  relaxed_counter permits_held;
  /// Trees that no task awaits, and that have not ended.
  relaxed_counter roots;

 private:
  std::unique_ptr<thread_pool> make_thread_pool(random_source& rng);
  void add_run_loop(bool is_polled);
  void add_strand(executor& base);
  thread_pool_options overflow_options();
  error_handler absorber();

  int workers_ = 0;
  history* steps_ = nullptr;
  time_point confined_at_;
  relaxed_counter unseen_errors_;
  relaxed_counter open_hooks_;
  /// Runs the jobs that the others hand out. Each gets a thread, as a coroutine job blocks one.
  thread_pool overflow_{overflow_options()};
  std::vector<std::unique_ptr<executor>> executors_;
  std::jthread loop_thread_;
  std::vector<executor*> all_;
  std::vector<executor*> unbounded_;
  std::vector<thread_pool*> thread_pools_;
};

void check_stats(const executor_stats& stats);
/// Waits for an executor that is shut down, and checks that nothing is left in it.
void await_and_check(executor& closing);

}  // namespace weft::stress
