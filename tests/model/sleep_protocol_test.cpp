#include "work_stealing/sleep_protocol.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include <weft/coro/detail/steal_deque.hpp>

#include "model/atomics.hpp"
#include "model/parker.hpp"

namespace weft::model::sleep_protocol_tests {
namespace {

/// A guest, which may reserve a sleeper, forks one or two children while two workers search and
/// sleep. The parent and each child then block until all children have started, so a lost wake-up
/// is a deadlock.
///
/// The private functions follow those of the same names in `fork_join`, `worker` and
/// `stealing_core`.
template <std::int64_t Margin>
class fork_among_idle_workers final : public scenario {
 public:
  void run_thread(int index) override {
    if (index < idle_workers) {
      if (index < children_ || choose(2) == 0) run(index);  // Or it stays busy with other work.
      return;
    }
    fall_behind(choose(3) * 20);
    const bool has_reserved = choose(2) == 0 && sleepers_.try_reserve();
    sleepers_.begin_visit(guest);
    if (choose(2) == 0) {
      offer(children_);
    } else {
      for (int i = 0; i < children_; ++i) offer(1);
    }
    // As the watchdog does for a guest that is stuck.
    if (has_reserved && sleepers_.end_reservation() && keeps_step("look after a reservation")) {
      wake_if_work_is_left();
    }
    await_all_children();
    drained_.store(true, seq_cst);
    for (parker& each : parkers_) each.unpark();
  }

 private:
  using protocol = detail::sleep_protocol<atomics>;
  static constexpr int idle_workers = 2;
  static constexpr int guest = idle_workers;

  void offer(int count) {
    deque_.push(count, [&] { return &children_; });
    const bool wants_wake = detail::local_deque::wants_wake(sleepers_.idle_counts().load(seq_cst));
    if (wants_wake && keeps_step("wake after a push")) wake_thief();
    if (choose(4) == 0) deque_.fence_all();
  }

  void run(int worker) {
    bool searching = false;
    for (int early_wake_ups = choose(2);;) {
      const bool drained = drained_.load(seq_cst);
      searching = searching || sleepers_.try_begin_search();
      if (searching && deque_.steal() != nullptr) {
        announce_leftovers(searching);
        started_.fetch_add(1, relaxed);
        started_.futex_wake_all();
        await_all_children();
      } else if (drained) {
        return;
      } else {
        sleep(worker, searching, early_wake_ups-- > 0);
      }
    }
  }

  void announce_leftovers(bool& searching) {
    searching = false;
    const bool was_last = sleepers_.end_search();
    if (choose(4) == 0) wake_thief(2);  // As for work in sight, which is only a hint.
    if (was_last && keeps_step("look after a search")) wake_if_work_is_left();
  }

  void sleep(int worker, bool& searching, bool times_out) {
    if (sleepers_.announce_sleep(worker, searching) && keeps_step("look before a sleep")) {
      wake_if_work_is_left();
    }
    parkers_[static_cast<std::size_t>(worker)].park(times_out);
    searching = sleepers_.end_sleep(worker);
  }

  void wake_if_work_is_left() {
    if (sleepers_.lacks_searcher(detail::work_in::worker) && sleepers_.awake().contains(guest) &&
        !deque_.certainly_empty()) {
      wake_thief();
    }
  }

  void wake_thief(int searchers = 1) {
    if (const std::optional<int> sleeper =
            sleepers_.claim_sleeper(detail::work_in::worker, searchers)) {
      parkers_[static_cast<std::size_t>(*sleeper)].unpark();
    }
  }

  void await_all_children() const {
    for (int started = 0; started != children_; started = started_.load(relaxed)) {
      started_.futex_wait(started);
    }
  }

  int children_ = 1 + choose(2);
  detail::steal_deque<int, atomics> deque_{2, Margin};
  protocol sleepers_{idle_workers, 1 + choose(2), 1};
  std::array<parker, idle_workers> parkers_;
  atomic<int> started_;
  atomic<bool> drained_;
};

constexpr int executions = 20'000;
constexpr search below_boundary = search_of<fork_among_idle_workers<100>>(executions);
constexpr search across_boundary = search_of<fork_among_idle_workers<1>>(executions);
constexpr search past_boundary = search_of<fork_among_idle_workers<0>>(executions);

TEST(SleepModel, LosesNoWakeUpBelowTheBoundary) { EXPECT_TRUE(holds(below_boundary)); }

TEST(SleepModel, LosesNoWakeUpAcrossTheBoundary) { EXPECT_TRUE(holds(across_boundary)); }

TEST(SleepModel, LosesNoWakeUpPastTheBoundary) { EXPECT_TRUE(holds(past_boundary)); }

TEST(SleepModel, FailsWithoutAnOrdering) {
  EXPECT_TRUE(
      catches_each(below_boundary, {
                                       weaken("move_bottom", store, seq_cst, release),
                                       weaken("offer", load, seq_cst, acquire),
                                       weaken("leaves_wake_wanted", update, seq_cst, acq_rel),
                                       weaken("settled_bottom", load, seq_cst, acquire),
                                       split("begin", acq_rel),
                                   }));
  EXPECT_TRUE(catches_each(past_boundary, {skip("try_settle", fence)}));
}

TEST(SleepModel, FailsWithoutAStep) {
  EXPECT_TRUE(catches_each(below_boundary, {
                                               skip("wake after a push", step),
                                               skip("look before a sleep", step),
                                               skip("look after a search", step),
                                               skip("look after a reservation", step),
                                               skip("notify", update, acq_rel),
                                           }));
}

}  // namespace
}  // namespace weft::model::sleep_protocol_tests
