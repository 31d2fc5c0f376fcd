// How a worker takes turns between the work that it has.

#include "work_stealing/worker.hpp"

#include <array>
#include <chrono>
#include <memory>
#include <new>
#include <utility>

#include <weft/coro/detail/fork_join.hpp>

#include "work_stealing/stealing_core.hpp"

namespace weft::detail {
namespace {

/// An item from a queue counts as this many forked children.
constexpr int fuel_per_item = 16;
/// Every so many fresh items, the pool's queue goes ahead of the worker's own.
constexpr unsigned shared_queue_turn = 8;

}  // namespace

struct worker::shelved_tree : work {
  /// A larger deque stays where it is: moving it would cost more than a slice.
  static constexpr std::size_t capacity = 128;

  std::array<frame*, capacity> forks;  // Newest first.
  std::int64_t count = 0;
};

worker::worker(stealing_core& pool, int index, bool alone)
    : driver_(pool.log(), alone),
      pool_(pool),
      index_(index),
      random_(static_cast<std::uint32_t>(index) + 1) {
  lane_.wake_wanted = &pool.sleepers().wake_wanted();
}

void worker::run() noexcept {
  seat own(pool_, static_cast<unsigned>(index_) + 1, &driver_, this);
  this_thread.lane = &lane_;
  lane_.stack_limit.store(this_thread.stack_limit, std::memory_order_relaxed);
  for (;;) {
    // Read first: nothing is posted from outside once the pool is drained.
    const bool drained = pool_.is_drained();
    work* item = next_local();
    if (item == nullptr) item = search();
    if (item != nullptr) {
      announce_leftovers();
      gauges_.job.store(job_of(*item), std::memory_order_relaxed);
      item->run(*item);
      gauges_.job.store(nullptr, std::memory_order_relaxed);
    } else if (drained) {
      return;
    } else {
      sleep();
    }
  }
}

void worker::post(work& item) noexcept {
  ready_.push(item);
  if (quiet_) {
    unannounced_ = true;
  } else {
    pool_.wake_thief();
  }
}

void worker::requeue(work& item) noexcept {
  ready_.push(item);
  unannounced_ = true;
}

void worker::interrupt() noexcept {
  lane_.stack_limit.store(fork_lane::interrupt, std::memory_order_relaxed);
}

void worker::count_checkpoint() noexcept {
  gauges_.checkpoints.store(gauges_.checkpoints.load(std::memory_order_relaxed) + 1,
                            std::memory_order_relaxed);
}

bool worker::checkpoint() noexcept {
  count_checkpoint();
  lane_.stack_limit.store(this_thread.stack_limit, std::memory_order_relaxed);
  lane_.deque.advance_boundary();
  const time_point now = std::chrono::steady_clock::now();
  if (slicer_.refuel(now) && !turn_over_) {
    driver_.poll(now);
    turn_over_ = !ready_.empty() || !pool_.submitted().empty() || !shelf_.empty();
  }
  this_thread.fuel = turn_over_ ? 0 : slicer_.fuel();
  return turn_over_;
}

work* worker::next_local() noexcept {
  this_thread.fuel -= fuel_per_item;
  if (!turn_over_ && (this_thread.fuel < 0 ||
                      lane_.stack_limit.load(std::memory_order_relaxed) == fork_lane::interrupt)) {
    checkpoint();
  }
  if (turn_over_) end_turn();
  work* const item = fresh_first_ ? next_fresh() : next_fork();
  if (item != nullptr) return item;
  // One side has run dry, so the other may finish the tree that it takes up next.
  return std::exchange(fresh_first_, false) ? next_fork() : next_fresh();
}

work* worker::next_fresh() noexcept {
  work* item = fresh_picks_++ % shared_queue_turn == 0 ? pool_.submitted().pop() : nullptr;
  if (item == nullptr) item = ready_.pop();
  if (item == nullptr) item = pool_.submitted().pop();
  took_fresh_ = took_fresh_ || item != nullptr;
  return item;
}

work* worker::next_fork() noexcept {
  frame* const child = lane_.deque.pop();
  return child != nullptr ? &claim_fork(*child) : shelf_.pop();
}

void worker::end_turn() noexcept {
  turn_over_ = false;
  this_thread.fuel = slicer_.fuel();
  fresh_first_ = !std::exchange(took_fresh_, false);
  shelve();
}

void worker::shelve() noexcept {
  const std::int64_t size = lane_.deque.size_hint();
  if (size <= 0 || std::cmp_greater(size, shelved_tree::capacity)) return;
  // Without memory the tree stays too. It then only loses its place in line.
  auto* const tree = new (std::nothrow) shelved_tree;
  if (tree == nullptr) return;
  while (frame* const child = lane_.deque.pop()) {
    tree->forks[static_cast<std::size_t>(tree->count++)] = child;
  }
  tree->run = [](work& item) noexcept {
    const std::unique_ptr<shelved_tree> self(static_cast<shelved_tree*>(&item));
    static_cast<worker*>(current_seat->worker)->unshelve(*self);
  };
  shelf_.push(*tree);
  unannounced_ = true;
}

void worker::unshelve(const shelved_tree& tree) noexcept {
  lane_.deque.reserve(tree.count);  // The deque is empty and large enough, so this cannot throw.
  lane_.deque.push(tree.count, [next = tree.forks.begin()]() mutable { return *next++; });
  unannounced_ = true;
}

}  // namespace weft::detail
