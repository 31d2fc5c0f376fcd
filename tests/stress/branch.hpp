#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include <weft/weft.hpp>

#include "stress/random_source.hpp"
#include "stress/world.hpp"

namespace weft::stress {

/// What `with_label` sets. Each task checks that it sees its branch's.
inline constexpr task_local<int> task_label;

/// The parameter of every task in a tree, so it lives exactly as long as the task's frame. It
/// checks that no task outlives its parent.
class branch {
 public:
  /// A root, which may grow about `budget` tasks.
  branch(world& shared, random_source source, int budget) noexcept
      : branch(shared, source, budget, 0, shared.roots) {}
  branch(branch&& other) noexcept;
  branch& operator=(branch&&) = delete;
  ~branch();

  /// A child that is one of `siblings`, who share the budget.
  [[nodiscard]] branch child(int siblings = 1) noexcept { return child(rng.split(), siblings); }
  /// The same for callers that run side by side, and so cannot share this branch's generator.
  [[nodiscard]] branch child(random_source source, int siblings) noexcept {
    return {shared, source, (budget - 1) / siblings, label, children_};
  }
  /// A tree of its own, which may outlive this one.
  [[nodiscard]] branch detached_root() noexcept {
    return {shared, rng.split(), (budget - 1) / 2, label, shared.roots};
  }

  world& shared;
  random_source rng;
  const int budget;
  /// Zero for none.
  int label;

 private:
  branch(world& shared, random_source source, int budget, int label,
         relaxed_counter& siblings) noexcept;

  relaxed_counter* siblings_;
  relaxed_counter children_;
};

/// A root of random size.
[[nodiscard]] branch any_root(world& shared, random_source& rng);

/// Checks that the task which holds it ends on the executor where it began.
class stays_home {
 public:
  stays_home() noexcept;
  stays_home(const stays_home&) = delete;
  stays_home& operator=(const stays_home&) = delete;
  ~stays_home();

 private:
  const void* home_;
};

/// Whether the calling task is on a `test_executor`.
[[nodiscard]] bool in_virtual_time() noexcept;

/// Takes a random step, which may grow further trees. Left alone, every tree ends.
task<> grow(branch self);

/// Awaits `child` and absorbs its exception, whatever it is.
task<> tolerate(world& shared, task<> child);

/// `child`, under a timeout that may well cut it short. False if it did.
task<bool> with_random_timeout(task<> child, random_source& rng);

/// Sleeps, yields or does nothing.
task<> random_delay(random_source rng);

/// Awaits `child` on a random executor, or here if that refuses it.
task<> elsewhere(world& shared, random_source rng, task<> child);

/// Awaits `child` here or elsewhere, and may cancel it by a timeout or a race before it starts or
/// at any point after. So `child` itself must record what it achieved.
task<> maybe_cut_short(world& shared, random_source rng, task<> child);

// The steps.
task<> fork_two(branch self);
task<> fork_many(branch self);
task<> fork_into_range(branch self);
task<> fork_deeply(branch self);
task<> loop_in_parallel(branch self);
task<> sort_and_scan(branch self);
task<> open_scope(branch self);
task<> race(branch self);
task<> time_out(branch self);
task<> shielded(branch self);
task<> stop_by_token(branch self);
task<> with_label(branch self);

task<> switch_executors(branch self);
task<> run_job(branch self);
task<> await_job(branch self);
task<> detach_job(branch self);
task<> use_own_strand(branch self);
task<> call_blocking(branch self);
task<> repeat_job(branch self);
task<> keep_promise(branch self);

task<> sleep_briefly(branch self);
task<> hold_mutex(branch self);
task<> hold_permit(branch self);
task<> meet_at_latch(branch self);
task<> pass_messages(branch self);
task<> broadcast_values(branch self);
task<> watch_value(branch self);
task<> pass_batches(branch self);
task<> share_lock(branch self);

task<> select_messages(branch self);
task<> select_locks(branch self);
task<> select_sockets(branch self);
task<> select_task_arms(branch self);
task<> select_descriptor_arms(branch self);
task<> select_signal(branch self);
task<> race_many(branch self);

task<> consume_generator(branch self);
task<> map_in_order(branch self);
task<> visit_generator(branch self);
task<> share_job(branch self);
task<> take_as_completed(branch self);

task<> talk_over_tcp(branch self);
task<> talk_over_pair(branch self);
task<> talk_in_memory(branch self);
task<> talk_over_tls(branch self);
task<> cut_handshakes_short(branch self);
task<> serve_over_tls(branch self);
task<> pass_through_buffers(branch self);
task<> close_under_reader(branch self);
task<> serve_clients(branch self);
task<> race_addresses(branch self);

task<> exchange_datagrams(branch self);
task<> exchange_datagram_batches(branch self);

task<> use_file_in_turn(branch self);
task<> use_file_at_once(branch self);
task<> copy_through_sockets(branch self);

task<> run_child_process(branch self);
task<> end_child_process(branch self);

task<> call_back(branch self);
task<> borrow_descriptor(branch self);
task<> await_foreign(branch self);

task<> talk_through_asio(branch self);
task<> await_asio_timer(branch self);
task<> await_asio_spawn(branch self);

}  // namespace weft::stress
