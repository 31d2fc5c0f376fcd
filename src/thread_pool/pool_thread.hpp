#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include <weft/coro/detail/futex.hpp>
#include <weft/detail/job_state.hpp>

#include "platform/thread.hpp"
#include "runtime/fork_queue.hpp"

namespace weft::detail {

class blocking_call;
struct idle_tag;

/// One thread of a `thread_pool`. The pool's lock guards it, except where a comment says otherwise.
class alignas(cache_line) pool_thread : public list_hook<pool_thread>, public list_hook<idle_tag> {
 public:
  explicit pool_thread(unsigned counter_shard) noexcept
      : list_hook<pool_thread>{}, list_hook<idle_tag>{}, shard(counter_shard) {}

  /// Readies an idle thread for `await_signal`.
  void clear_signal() noexcept;
  /// These end its `await_signal`. They give the word to wake once the lock is released, or null.
  [[nodiscard]] const futex_word* give(work& item) noexcept;
  [[nodiscard]] const futex_word* notify() noexcept { return signal(notified); }

  /// Without the lock: waits for `give`, `notify` or `deadline`. Null unless it was given work.
  work* await_signal(time_point deadline, bool spin) noexcept;
  /// What it was given since `clear_signal`, or null.
  [[nodiscard]] work* given() const noexcept;

  /// Without the lock: a hint that `await_signal` would not wait.
  [[nodiscard]] bool is_signalled() const noexcept {
    return signal_.load(std::memory_order_relaxed) != waiting;
  }

  /// On its own thread, before it takes `pool_lock` between two jobs. Pauses if that has often been
  /// taken of late: the jobs are then so short that one thread runs them faster than several, which
  /// pass the lock and the queue from core to core.
  void back_off_if_crowded(const futex_mutex& pool_lock) noexcept;

  /// Of the counters. Zero if there was none left to have alone.
  const unsigned shard;
  thread_handle handle;
  /// What it is running, for `stats()`.
  const job_state* job = nullptr;
  bool has_work = false;
  bool runs_plain_job = false;
  const blocking_call* blocked_in = nullptr;
  /// See `set_thread_parked`. Set without the lock; release pairs with `busy_threads`.
  std::atomic<bool> is_parked{false};
  /// Where its forks go. Null while it is idle.
  fork_queue::tree_ref tree;
  /// Since when it has been idle and free to time out. A `notify` does not restart that clock.
  std::optional<time_point> surplus_since;
  /// Relaxed: its own thread sets it, or another does before `give`, which publishes it.
  std::atomic<bool> is_spinner{false};
  /// Its own thread's only: a job that has ended and is yet to be counted and concluded.
  job_state* ended = nullptr;

 private:
  static constexpr std::uint32_t waiting = 0, sleeping = 1, notified = 2, assigned = 3;

  const futex_word* signal(std::uint32_t value) noexcept;

  futex_word signal_{waiting};
  int crowding_ = 0;  // Its own thread's only.
  work* item_ = nullptr;
};

}  // namespace weft::detail
