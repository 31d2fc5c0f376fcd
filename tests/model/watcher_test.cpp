#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <optional>
#include <utility>

#include "model/atomics.hpp"
#include "model/parker.hpp"
#include "work_stealing/sleep_protocol.hpp"

namespace weft::model::watcher_tests {
namespace {

/// Rule P4 of `sleep_protocol`. A busy worker puts a woken task in its next slot and blocks until
/// one of two idle workers has started it, so a task that is left behind is a deadlock. One of the
/// two may come back from a watch with work of its own, which blocks in the same way.
///
/// The private functions follow those of the same names in `worker`, `run_queue` and
/// `stealing_core`.
class woken_task_among_watchers final : public scenario {
 public:
  void run_thread(int index) override {
    if (index < idle_workers) {
      worker self{index};
      run(self);
      return;
    }
    fall_behind(choose(4) * 10);
    post_woken();
    await_start();
    drained_.store(true, seq_cst);
    for (parker& each : parkers_) each.unpark();
  }

 private:
  using protocol = detail::sleep_protocol<atomics>;
  static constexpr int idle_workers = 2;

  /// What a thief makes of a run queue rests on a clock and on relaxed hints. So the search picks
  /// how often a worker watches, and how often it leaves the task to its owner.
  struct worker {
    int index;
    int watches_left = choose(3);
    int looks_before_a_steal = choose(3);
    bool searching = false;
    bool has_own_work = false;
  };

  void post_woken() {
    next_.store(true, seq_cst);
    if (sleepers_.is_unattended() && keeps_step("wake for a woken task")) wake_thief();
  }

  void run(worker& self) {
    for (;;) {
      const bool drained = drained_.load(seq_cst);
      if (std::exchange(self.has_own_work, false)) {
        wake_for_remaining_work(self);
        await_start();
      } else if (search(self)) {
        wake_for_remaining_work(self);
        started_.store(true, relaxed);
        started_.futex_wake_all();
      } else if (drained) {
        return;
      } else {
        sleep(self);
      }
    }
  }

  bool search(worker& self) {
    self.searching = self.searching || sleepers_.try_begin_search();
    return self.searching && next_.load(relaxed) && self.looks_before_a_steal-- <= 0 &&
           next_.exchange(false, acquire);
  }

  void wake_for_remaining_work(worker& self) {
    if (std::exchange(self.searching, false) && sleepers_.end_search() &&
        keeps_step("look after a search")) {
      wake_if_work_is_left();
    }
  }

  void sleep(worker& self) {
    const bool watches = self.watches_left-- > 0 && sleepers_.try_begin_watch();
    if (sleepers_.announce_sleep(self.index, self.searching) && keeps_step("look before a sleep")) {
      wake_if_work_is_left();
    }
    if (watches) fall_behind(choose(2) * 10);
    parker_of(self.index).park(watches && keeps_step("time limit of a watch"));
    self.searching = sleepers_.end_sleep(self.index);
    if (!watches) return;
    end_watch(self);
    self.has_own_work = self.index == 0 && choose(2) == 0;  // As from a timer that fell due.
  }

  void end_watch(worker& self) {
    fall_behind(choose(2) * 10);  // Awake, but others still rely on its watch.
    if (keeps_step("search after a watch")) {
      self.searching = sleepers_.end_watch(self.searching);
    } else {
      static_cast<void>(sleepers_.end_watch(true));
    }
  }

  [[nodiscard]] bool needs_thief() const {
    return next_.load(seq_cst) && sleepers_.is_unattended();
  }

  void wake_if_work_is_left() {
    if (needs_thief()) wake_thief();
  }

  void wake_thief() {
    if (const std::optional<int> sleeper = sleepers_.claim_sleeper(detail::work_in::worker)) {
      parker_of(*sleeper).unpark();
    }
  }

  void await_start() const {
    while (!started_.load(relaxed)) started_.futex_wait(0);
  }

  parker& parker_of(int index) { return parkers_[static_cast<std::size_t>(index)]; }

  protocol sleepers_{idle_workers + 1, 1 + choose(2)};
  std::array<parker, idle_workers> parkers_;
  atomic<bool> next_;
  atomic<bool> started_;
  atomic<bool> drained_;
};

constexpr search watches = search_of<woken_task_among_watchers>(40'000);

TEST(WatcherModel, LeavesNoWokenTaskBehind) { EXPECT_TRUE(holds(watches)); }

TEST(WatcherModel, FailsWithoutAnOrdering) {
  EXPECT_TRUE(catches_each(watches, {
                                        weaken("post_woken", store, seq_cst, release),
                                        weaken("needs_thief", load, seq_cst, acquire),
                                        weaken("is_unattended", load, seq_cst, acquire),
                                        weaken("end_watch", store, seq_cst, release),
                                        weaken("leaves_wake_wanted", update, seq_cst, acq_rel),
                                        weaken("change_counts", load, seq_cst, acquire),
                                        split("try_begin_watch", seq_cst),
                                    }));
}

TEST(WatcherModel, FailsWithoutAStep) {
  EXPECT_TRUE(catches_each(watches, {
                                        skip("wake for a woken task", step),
                                        skip("time limit of a watch", step),
                                        skip("end_watch", store),
                                        skip("search after a watch", step),
                                        skip("look after a search", step),
                                        skip("look before a sleep", step),
                                    }));
}

}  // namespace
}  // namespace weft::model::watcher_tests
