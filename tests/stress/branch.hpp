#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include <weft/weft.hpp>

#include "stress/dice.hpp"
#include "stress/world.hpp"

namespace weft::stress {

/// The parameter of every task in a tree, so it lives exactly as long as the task's frame. It
/// checks that no task outlives its parent (rule 4).
class branch {
 public:
  /// A root, which may grow about `budget` tasks.
  branch(world& shared, dice rolled, int budget) noexcept
      : branch(shared, rolled, budget, shared.roots) {}
  branch(branch&& other) noexcept;
  branch& operator=(branch&&) = delete;
  ~branch();

  /// A child that is one of `siblings`, who share the budget.
  [[nodiscard]] branch child(int siblings = 1) noexcept { return child(roll.split(), siblings); }
  /// The same for callers that run side by side, and so cannot roll this branch's dice.
  [[nodiscard]] branch child(dice rolled, int siblings) noexcept {
    return {shared, rolled, (budget - 1) / siblings, children_};
  }
  /// A tree of its own, which may outlive this one.
  [[nodiscard]] branch offshoot() noexcept { return {shared, roll.split(), (budget - 1) / 2}; }

  world& shared;
  dice roll;
  const int budget;

 private:
  branch(world& shared, dice rolled, int budget, tally& siblings) noexcept;

  tally* siblings_;
  tally children_;
};

/// Checks that the task which holds it ends on the executor where it began (rule 3).
class stays_home {
 public:
  stays_home() noexcept;
  stays_home(const stays_home&) = delete;
  stays_home& operator=(const stays_home&) = delete;
  ~stays_home();

 private:
  const void* home_;
};

/// Takes a random step, which may grow further trees. Left alone, every tree ends.
task<> grow(branch self);

/// Awaits `child` and absorbs its exception, whatever it is.
task<> tolerate(world& shared, task<> child);

/// `child`, under a timeout that may well cut it short. False if it did.
task<bool> hurry(task<> child, dice& roll);

/// Sleeps, yields or does nothing.
task<> dawdle(dice roll);

/// Awaits `child` on a random executor, or here if that refuses it.
task<> elsewhere(world& shared, dice roll, task<> child);

// The steps.
task<> fork_two(branch self);
task<> fork_many(branch self);
task<> fork_deeply(branch self);
task<> loop_in_parallel(branch self);
task<> open_scope(branch self);
task<> race(branch self);
task<> time_out(branch self);
task<> shielded(branch self);
task<> stop_by_token(branch self);

task<> hop(branch self);
task<> run_job(branch self);
task<> await_job(branch self);
task<> detach_job(branch self);
task<> repeat_job(branch self);
task<> keep_promise(branch self);

task<> sleep_briefly(branch self);
task<> hold_mutex(branch self);
task<> hold_permit(branch self);
task<> meet_at_latch(branch self);
task<> pass_messages(branch self);

task<> talk_over_tcp(branch self);
task<> talk_over_pair(branch self);
task<> close_under_reader(branch self);
task<> serve_clients(branch self);

}  // namespace weft::stress
