// How a worker takes turns between the work that it has.

#include "work_stealing/worker.hpp"

#include <chrono>
#include <utility>

#include <weft/coro/detail/fork_join.hpp>

#include "work_stealing/shelved_tree.hpp"
#include "work_stealing/stealing_core.hpp"

namespace weft::detail {
namespace {

/// An item from a queue counts as this many forked children.
constexpr int fuel_per_item = 16;
/// Every so many fresh items, the pool's queue goes ahead of the worker's own.
constexpr unsigned shared_queue_turn = 8;

}  // namespace

worker::worker(stealing_core& pool, int index, bool alone)
    : driver_(pool.log(), alone, &pool.watch()),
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
                            std::memory_order_seq_cst);  // See watch_state.
}

bool worker::checkpoint() noexcept {
  // Before the count, so as not to wipe out an interrupt from a watchdog that has seen the count.
  lane_.stack_limit.store(this_thread.stack_limit, std::memory_order_relaxed);
  count_checkpoint();
  pool_.watch().rouse();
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
  if ((this_thread.fuel < 0 && !turn_over_) ||
      lane_.stack_limit.load(std::memory_order_relaxed) == fork_lane::interrupt) {
    checkpoint();
  }
  if (turn_over_) end_turn();
  // Nothing else begins while the deque has forks: it could bury them for as long as it runs.
  if (frame* const entry = lane_.deque.pop()) return &take_up(*entry);
  if (work* const item = fresh_first_ ? next_fresh() : next_shelved(*this)) return item;
  return fresh_first_ ? next_shelved(*this) : next_fresh();
}

work* worker::next_fresh() noexcept {
  work* item = fresh_picks_++ % shared_queue_turn == 0 ? pool_.submitted().pop() : nullptr;
  if (item == nullptr) item = ready_.pop();
  if (item == nullptr) item = pool_.submitted().pop();
  took_fresh_ = took_fresh_ || item != nullptr;
  return item;
}

work* worker::next_shelved(worker& owner) noexcept {
  work* const tree = owner.shelf_.pop();
  return tree != nullptr ? &take_up(*static_cast<frame*>(tree)) : nullptr;
}

work& worker::take_up(frame& entry) noexcept {
  if (!shelved_tree::is_one(entry)) return claim_fork(entry);
  unannounced_ = true;
  return claim_fork(shelved_tree::unpack(static_cast<shelved_tree*>(&entry), lane_.deque));
}

void worker::end_turn() noexcept {
  turn_over_ = false;
  this_thread.fuel = slicer_.fuel();
  fresh_first_ = !std::exchange(took_fresh_, false);
  // Without memory the tree stays, and has another turn.
  if (shelved_tree* const tree = shelved_tree::pack(lane_.deque)) {
    shelf_.push(*tree);
    unannounced_ = true;
  }
}

}  // namespace weft::detail
