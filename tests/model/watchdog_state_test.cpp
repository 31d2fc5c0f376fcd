#include "runtime/watchdog_state.hpp"

#include <gtest/gtest.h>

#include "model/atomics.hpp"

namespace weft::model::watchdog_state_tests {
namespace {

/// Uses a `watchdog_state` as `detail::watchdog` and its workers do.
class watched : public scenario {
 protected:
  void make_change() {
    changes_.fetch_add(1, seq_cst);
    if (keeps_step("unpark")) state_.unpark();
  }

  [[nodiscard]] int look() const { return changes_.load(seq_cst); }

  void park_after(int seen) {
    state_.begin_park();
    if (!keeps_step("second look") || look() == seen) state_.park_until(time_point::max());
    state_.end_park();
  }

  detail::watchdog_state<atomics>& state() { return state_; }

 private:
  atomic<int> changes_;
  detail::watchdog_state<atomics> state_;
};

class two_changes final : public watched {
 public:
  void run_thread(int index) override {
    if (index == 0) {
      for (int seen = look(); seen != 2; seen = look()) park_after(seen);
    } else {
      make_change();
    }
  }
};

class change_and_stop final : public watched {
 public:
  void run_thread(int index) override {
    if (index == 0) {
      while (!state().is_stopped()) park_after(look());
    } else if (index == 1) {
      make_change();
    } else {
      state().stop();
    }
  }
};

constexpr search changes = search_of<two_changes>(20'000);
constexpr search stops = search_of<change_and_stop>(20'000);

TEST(WatchdogStateModel, MissesNoChange) { EXPECT_TRUE(holds(changes)); }

TEST(WatchdogStateModel, MissesNoStop) { EXPECT_TRUE(holds(stops)); }

TEST(WatchdogStateModel, FailsWithoutAnOrderingOrAStep) {
  EXPECT_TRUE(catches_each(changes, {
                                        weaken("unpark", load, seq_cst, acquire),
                                        weaken("look", load, seq_cst, acquire),
                                        weaken("begin_park", update, seq_cst, acq_rel),
                                        weaken("make_change", update, seq_cst, acq_rel),
                                        skip("end_park", update),
                                        skip("unpark", step),
                                        skip("second look", step),
                                    }));
  EXPECT_TRUE(catches_each(stops, {
                                      split("begin_park", seq_cst),
                                      split("end_park", seq_cst),
                                  }));
}

}  // namespace
}  // namespace weft::model::watchdog_state_tests
