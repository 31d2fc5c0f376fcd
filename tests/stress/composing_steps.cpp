// Steps that compose and cancel tasks.

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include "stress/branch.hpp"
#include "stress/checks.hpp"

namespace weft::stress {
namespace {

/// A result that owns memory, so that losing it or freeing it twice shows.
task<std::unique_ptr<int>> grow_and_give(branch self, int value) {
  co_await grow(std::move(self));
  co_return std::make_unique<int>(value);
}

/// Plain fork-join, which keeps thieves and deques busy.
task<int> count_leaves(int depth) {
  if (depth == 0) co_return 1;
  const auto [left, right] = co_await when_all(count_leaves(depth - 1), count_leaves(depth - 1));
  co_return left + right;
}

/// Goes past the depth to which tasks nest on the native stack.
task<> descend(branch self, int depth) {
  if (depth == 0) {
    co_await grow(std::move(self));
  } else if (self.rng.one_in(2)) {
    co_await descend(std::move(self), depth - 1);
  } else {
    co_await when_all(descend(std::move(self), depth - 1), count_leaves(0));
  }
}

task<> wait_for_cancellation(random_source rng) {
  const stays_home guard;
  event never;
  // A virtual clock stands still while a task yields, so no timeout would end that.
  switch (rng.below(in_virtual_time() ? 2 : 3)) {
    case 0:
      co_await sleep_for(std::chrono::hours(1));
      break;
    case 1:
      co_await never.wait();
      break;
    default:
      for (;;) co_await yield();
  }
  fail("a wait ends only for a reason");
}

task<> fill_scope(branch& self, scope& children) {
  const int count = self.rng.between(1, 5);
  for (int i = 0; i < count; ++i) {
    children.spawn(grow(self.child(count)));
    co_await random_delay(self.rng.split());
  }
  if (self.rng.one_in(3)) {
    children.spawn(wait_for_cancellation(self.rng.split()));
    children.cancel();
  }
}

task<> stop_soon(random_source rng, std::stop_source& source) {
  co_await random_delay(rng);
  source.request_stop();
}

}  // namespace

task<> fork_two(branch self) {
  const stays_home guard;
  const auto [left, right] =
      co_await when_all(grow_and_give(self.child(2), 1), grow_and_give(self.child(2), 2));
  check(*left == 1 && *right == 2, "when_all gives each child's result");
}

task<> fork_many(branch self) {
  const stays_home guard;
  const int count = self.rng.between(1, std::min(self.budget, 24));
  std::vector<task<std::unique_ptr<int>>> children;
  children.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) children.push_back(grow_and_give(self.child(count), i));
  const auto results = co_await when_all(children);
  int expected = 0;
  for (const auto& result : results) check(*result == expected++, "when_all keeps the order");
}

task<> fork_into_range(branch self) {
  const stays_home guard;
  const int count = self.rng.between(0, std::min(self.budget, 6));
  std::array<task<std::unique_ptr<int>>, 6> children;
  for (int i = 0; i < count; ++i) children.at(i) = grow_and_give(self.child(count), i);
  std::array<std::unique_ptr<int>, 6> room;
  const auto results = co_await when_all(std::span(children).first(count), room);
  check(std::ssize(results) == count, "when_all fills a place for each child");
  int expected = 0;
  for (const auto& result : results) check(*result == expected++, "when_all keeps the order");
}

task<> fork_deeply(branch self) {
  const stays_home guard;
  const int depth = self.rng.below(9);
  const int descent = self.rng.one_in(4) ? self.rng.below(400) : 0;
  const auto [nothing, found] =
      co_await when_all(descend(self.child(), descent), count_leaves(depth));
  check(found == 1 << depth, "each fork runs once");
}

task<> loop_in_parallel(branch self) {
  const stays_home guard;
  const int steps = self.rng.below(2000);
  const int sum = co_await parallel_reduce(0, steps, 0, std::identity(), std::plus<>());
  check(sum == steps * (steps - 1) / 2, "parallel_reduce takes each step once");
  const auto length = [](int from, int to) { return to - from; };
  const int covered = co_await parallel_reduce(0, steps, 0, length, std::plus<>());
  check(covered == steps, "sub-ranges cover a loop once");

  std::vector<random_source> sources;
  for (int left = self.rng.between(1, 5); left > 0; --left) sources.push_back(self.rng.split());
  const auto body = [&](random_source rng) {
    return grow(self.child(rng, static_cast<int>(sources.size())));
  };
  if (self.rng.one_in(2)) {
    co_await parallel_for(sources, body);
  } else {
    co_await for_each(sources, 2, body);
  }
}

task<> open_scope(branch self) {
  const stays_home guard;
  const auto body = [&](scope& children) { return fill_scope(self, children); };
  co_await with_scope(body);
}

task<> race(branch self) {
  const stays_home guard;
  const auto [first, second, endless] =
      co_await when_any(grow_and_give(self.child(2), 1), grow_and_give(self.child(2), 2),
                        wait_for_cancellation(self.rng.split()));
  check(first.has_value() || second.has_value(), "when_any gives a result or throws");
  check((!first || **first == 1) && (!second || **second == 2), "each arm keeps its result");
}

task<> time_out(branch self) {
  const stays_home guard;
  co_await with_random_timeout(grow(self.child()), self.rng);
  co_await with_random_timeout(wait_for_cancellation(self.rng.split()), self.rng);
}

task<> with_label(branch self) {
  branch labelled = self.child();
  const int label = labelled.label = self.rng.between(1, 1000);
  co_await task_label.with(label, grow(std::move(labelled)));
}

task<> shielded(branch self) {
  const stays_home guard;
  co_await shield(grow(self.child()));
  co_await shield(sleep_for(self.rng.short_duration()));
}

task<> stop_by_token(branch self) {
  const stays_home guard;
  std::stop_source source;
  // This token's callbacks run on whichever thread cancels the task.
  const std::stop_token own = current_stop_token();
  co_await when_all(with_stop_token(with_stop_token(grow(self.child()), own), source.get_token()),
                    elsewhere(self.shared, self.rng.split(), stop_soon(self.rng.split(), source)));
}

}  // namespace weft::stress
