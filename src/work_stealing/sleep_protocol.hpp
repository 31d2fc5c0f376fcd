#pragma once

// Who sleeps, who searches, and who must be woken, so that no ready work is left behind and an
// idle pool uses no CPU.
//
//   P1. Whoever makes work visible does so with seq_cst, then reads `wake_wanted` and, if a worker
//       sleeps and none searches, wakes one. That one counts as searching from then on.
//   P2. A searcher that finds work, and a worker that goes to sleep, first change the same word.
//       If that leaves no searcher, they then look at every queue, and wake a worker for anything
//       they see. So either the producer sees the sleeper, or the last searcher sees the work.
//   P3. Only so many workers search at once. The others sleep, and P2 wakes them one by one.
//   P4. Thieves leave a run queue alone while its owner keeps up, so waking one for each message
//       would be a waste. Instead one sleeper may *watch*: it wakes by itself after a short time.
//       Meanwhile, P1 and P2 wake nobody for woken tasks. The watcher ends its watch and then
//       searches, unless another does, and so P2 covers whatever came in between.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

#include <weft/coro/detail/atomics.hpp>

namespace weft::detail {

/// Every access to `state_` and `watched_` is seq_cst, for P1, P2 and P4.
template <class Atomics = native_atomics>
class sleep_protocol {
  using word = typename Atomics::template atomic<std::int32_t>;

 public:
  static constexpr int most_workers = (1 << 15) - 1;
  static constexpr int nobody = -1;

  sleep_protocol(int workers, int most_searchers) : most_searchers_(most_searchers) {
    sleepers_.reserve(static_cast<std::size_t>(workers));
  }

  /// Above zero while a worker sleeps and none searches.
  [[nodiscard]] const word& wake_wanted() const noexcept { return state_; }

  /// P1. The worker that the caller must unpark, or `nobody`.
  int claim_sleeper() noexcept {
    if (state_.load(std::memory_order_seq_cst) <= 0) return nobody;
    const lock_guard lock(lock_);
    if (state_.load(std::memory_order_seq_cst) <= 0) return nobody;
    state_.fetch_add(one_searcher - one_sleeper, std::memory_order_seq_cst);
    const int worker = sleepers_.back();  // The most recent: its caches are warm.
    sleepers_.pop_back();
    return worker;
  }

  /// P3.
  [[nodiscard]] bool try_begin_search() noexcept {
    std::int32_t state = state_.load(std::memory_order_seq_cst);
    while (searchers(state) < most_searchers_) {
      if (state_.compare_exchange_strong(state, state + one_searcher, std::memory_order_seq_cst)) {
        return true;
      }
    }
    return false;
  }

  /// For a searcher that has found work. True if it must look at every queue (P2).
  [[nodiscard]] bool end_search() noexcept { return leaves_wake_wanted(-one_searcher); }

  /// True if the worker must look at every queue before it parks (P2).
  [[nodiscard]] bool announce_sleep(int worker, bool searching) noexcept {
    const lock_guard lock(lock_);
    sleepers_.push_back(worker);
    return leaves_wake_wanted(searching ? one_sleeper - one_searcher : one_sleeper);
  }

  /// After parking, for whatever reason. True if the worker was claimed, and so is searching.
  [[nodiscard]] bool end_sleep(int worker) noexcept {
    const lock_guard lock(lock_);
    const auto listed = std::ranges::find(sleepers_, worker);
    if (listed == sleepers_.end()) return true;
    sleepers_.erase(listed);
    state_.fetch_sub(one_sleeper, std::memory_order_seq_cst);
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
    return state_.load(std::memory_order_seq_cst) > 0 && !watched_.load(std::memory_order_seq_cst);
  }

 private:
  // Searchers count down in the high half, so that one sign test covers both.
  static constexpr std::int32_t one_sleeper = 1, one_searcher = -(1 << 16);

  static int searchers(std::int32_t state) noexcept { return -(state >> 16); }

  bool leaves_wake_wanted(std::int32_t change) noexcept {
    return state_.fetch_add(change, std::memory_order_seq_cst) + change > 0;
  }

  alignas(cache_line) word state_{0};
  typename Atomics::template atomic<bool> watched_{false};
  int most_searchers_;
  typename Atomics::mutex lock_;
  std::vector<int> sleepers_;  // Guarded by `lock_`.
};

}  // namespace weft::detail
