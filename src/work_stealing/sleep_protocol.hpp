#pragma once

// Who sleeps, who searches, and who must be woken, so that no ready work is left behind and an
// idle pool uses no CPU.
//
//   P1. Whoever makes work visible does so with seq_cst, then reads the counts and, if a worker
//       sleeps and none searches, wakes one. That one counts as searching from then on.
//   P2. A searcher that finds work, and a worker that goes to sleep, first change the same word.
//       If that leaves no searcher, they then look at the queues of all who are awake, and wake a
//       worker for anything they see.
//   P3. Only so many workers search at once. One that finds work wakes up to two more while there
//       is more work in sight than searchers, so wake-ups spread as a tree and not as a chain.
//   P4. Thieves leave a run queue alone while its owner keeps up, so waking one for each message
//       would be a waste. Instead one sleeper may *watch*: it wakes by itself after a short time.
//       Meanwhile, P1 and P2 wake nobody for woken tasks. The watcher ends its watch and then
//       searches, unless another does, and so P2 covers whatever came in between.
//   P5. A guest may *reserve* a sleeper, whose CPU it uses. That one is then woken only for the
//       injection queue, which a guest does not serve. Whoever ends a reservation goes on as in P2.
//
// Why no wake-up is lost. The model checks cannot order seq_cst operations on different variables,
// so this rests on the single total order of them all. A producer's steps are
//
//   (a) join `awake`, if it is a worker    (b) write the work    (c) read `counts_`
//
// and those of the last thread to leave "a sleeper and no searcher" in `counts_` are
//
//   (x) change `counts_`    (y) read `awake`    (z) read the queue: `top`, then `bottom`.
//
// If (x) comes before (c), the producer reads that state or a later one, and so wakes a sleeper or
// finds a searcher, which has an (x) of its own ahead. Otherwise (a) and (b) come before (y) and
// (z), which see them. A `top` that (z) reads is no later than its `bottom`, so a deque can only
// seem too full. Where (b) has a light fence only, (z) runs the heavy one (`steal_deque`). A worker
// leaves `awake` only with empty queues, and follows P1 for what it queues on waking. `watched_` is
// read after (b) and cleared before the watcher's search, which makes the same square.

#include <atomic>
#include <cstdint>
#include <optional>

#include <weft/coro/detail/atomics.hpp>
#include <weft/coro/detail/thread_state.hpp>

#include "work_stealing/worker_set.hpp"

namespace weft::detail {

/// What a worker is to be woken for, which decides whether reserved sleepers count (P5).
enum class work_in : bool { worker, injection_queue };

/// Every access to `counts_` and `watched_` is seq_cst, for the argument above.
template <class Atomics = native_atomics>
class sleep_protocol {
  using word = typename Atomics::template atomic<std::uint64_t>;

 public:
  static constexpr int most_workers = (1 << 15) - 1;

  /// The workers start awake. The indices of guests follow theirs.
  sleep_protocol(int workers, int most_searchers, int most_guests = 0)
      : most_searchers_(most_searchers), awake_(workers + most_guests) {
    for (int i = 0; i < workers; ++i) awake_.insert(i);
  }

  /// For a `local_deque`.
  [[nodiscard]] const word& idle_counts() const noexcept { return counts_; }
  [[nodiscard]] const worker_set<Atomics>& awake() const noexcept { return awake_; }

  /// P1 and P3: whether a worker sleeps, while fewer than `wanted` search.
  [[nodiscard]] bool lacks_searcher(work_in place, int wanted = 1) const noexcept {
    return lacks_searcher(counts_.load(std::memory_order_seq_cst), place, wanted);
  }

  /// If `lacks_searcher`, the worker that the caller must unpark.
  std::optional<int> claim_sleeper(work_in place, int wanted = 1) noexcept {
    if (!lacks_searcher(place, wanted)) return std::nullopt;
    const lock_guard lock(lock_);
    const bool claimed = change_counts([&](std::uint64_t counts) {
      return lacks_searcher(counts, place, wanted) ? less_a_sleeper(counts) + searcher : counts;
    });
    if (!claimed) return std::nullopt;
    // The latest has warm caches, and may be the caller itself.
    const int worker = awake_.contains(latest_) ? awake_.lowest_missing() : latest_;
    awake_.insert(worker);
    return worker;
  }

  /// P3.
  [[nodiscard]] bool try_begin_search() noexcept {
    return change_counts([this](std::uint64_t counts) {
      return count_of(searcher, counts) < most_searchers_ ? counts + searcher : counts;
    });
  }

  /// For a searcher that has found work. True if it must look at the queues (P2).
  [[nodiscard]] bool end_search() noexcept { return leaves_wake_wanted(-searcher); }

  [[nodiscard]] int searchers() const noexcept {
    return count_of(searcher, counts_.load(std::memory_order_seq_cst));
  }

  /// True if the worker must look at the queues before it parks (P2).
  [[nodiscard]] bool announce_sleep(int worker, bool searching) noexcept {
    const lock_guard lock(lock_);
    awake_.erase(worker);
    latest_ = worker;
    return leaves_wake_wanted(searching ? sleeper - searcher : sleeper);
  }

  /// After parking, for whatever reason. True if the worker was claimed, and so is searching.
  [[nodiscard]] bool end_sleep(int worker) noexcept {
    if (awake_.contains(worker)) return true;  // Its claim was counted before that.
    const lock_guard lock(lock_);
    if (!awake_.insert(worker)) return true;
    change_counts(&less_a_sleeper);
    return false;
  }

  /// P4, before `announce_sleep`. False if another worker watches.
  [[nodiscard]] bool try_begin_watch() noexcept {
    return !watched_.exchange(true, std::memory_order_seq_cst);
  }

  /// P4, after `end_sleep`, whose result is `searching`. True if the worker is searching now.
  [[nodiscard]] bool end_watch(bool searching) noexcept {
    watched_.store(false, std::memory_order_seq_cst);
    return searching || try_begin_search();
  }

  /// P1 and P4: whether a woken task calls for `claim_sleeper`.
  [[nodiscard]] bool is_unattended() const noexcept {
    return lacks_searcher(work_in::worker) && !watched_.load(std::memory_order_seq_cst);
  }

  /// A guest is awake from one to the other. Its queues are empty at both.
  void begin_visit(int index) noexcept { awake_.insert(index); }
  void end_visit(int index) noexcept { awake_.erase(index); }

  /// P5. False if nobody sleeps.
  [[nodiscard]] bool try_reserve() noexcept { return try_move(sleeper, reserved); }
  /// P5. False if none is left, since a reserved sleeper may wake.
  [[nodiscard]] bool end_reservation() noexcept { return try_move(reserved, sleeper); }

  /// A guest takes the forks of one job only, so nobody relies on its search. It is counted so that
  /// loops split for it.
  void begin_guest_search() noexcept { counts_.fetch_add(guest, std::memory_order_seq_cst); }
  void end_guest_search() noexcept { counts_.fetch_sub(guest, std::memory_order_seq_cst); }

 private:
  // The units of the four counts in `counts_`. A reserved sleeper is not counted as a `sleeper`.
  static constexpr std::uint64_t reserved = 1, sleeper = local_deque::one_thief,
                                 guest = sleeper * sleeper, searcher = local_deque::one_searcher;

  static int count_of(std::uint64_t unit, std::uint64_t counts) noexcept {
    return static_cast<int>(counts / unit % sleeper);
  }

  static std::uint64_t less_a_sleeper(std::uint64_t counts) noexcept {
    return counts - (count_of(sleeper, counts) > 0 ? sleeper : reserved);
  }

  [[nodiscard]] bool lacks_searcher(std::uint64_t counts, work_in place,
                                    int wanted) const noexcept {
    const int searching = count_of(searcher, counts);
    return searching < wanted && searching < most_searchers_ &&
           (count_of(sleeper, counts) > 0 ||
            (place == work_in::injection_queue && count_of(reserved, counts) > 0));
  }

  bool leaves_wake_wanted(std::uint64_t change) noexcept {
    const std::uint64_t counts = counts_.fetch_add(change, std::memory_order_seq_cst) + change;
    return lacks_searcher(counts, work_in::injection_queue, 1);
  }

  bool try_move(std::uint64_t from, std::uint64_t to) noexcept {
    return change_counts([=](std::uint64_t counts) {
      return count_of(from, counts) > 0 ? counts - from + to : counts;
    });
  }

  /// False if `changed` leaves the counts as they are.
  template <class Change>
  bool change_counts(Change changed) noexcept {
    std::uint64_t counts = counts_.load(std::memory_order_seq_cst);
    for (std::uint64_t next = changed(counts); next != counts; next = changed(counts)) {
      if (counts_.compare_exchange_strong(counts, next, std::memory_order_seq_cst)) return true;
    }
    return false;
  }

  // Every fork reads this line, so the lock has another.
  alignas(cache_line) word counts_{0};
  typename Atomics::template atomic<bool> watched_{false};
  int most_searchers_;
  worker_set<Atomics> awake_;  // A worker's bit changes under `lock_`, with the count of sleepers.

  alignas(cache_line) typename Atomics::mutex lock_;
  int latest_ = 0;  // The last worker that went to sleep. Guarded by `lock_`.
};

}  // namespace weft::detail
