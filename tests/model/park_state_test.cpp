#include <gtest/gtest.h>

#include "model/atomics.hpp"
#include "model/parker.hpp"

namespace weft::model::park_state_tests {
namespace {

/// A thread sleeps until it has seen the news of two others, which only the token publishes.
class sleeper_and_wakers final : public scenario {
 public:
  void run_thread(int index) override {
    if (index == 0) {
      while (news_.load(relaxed) != 2) sleeper_.park();
    } else {
      news_.fetch_add(1, relaxed);
      sleeper_.unpark();
    }
  }

 private:
  atomic<int> news_;
  parker sleeper_;
};

constexpr search executions = search_of<sleeper_and_wakers>(50'000);

TEST(ParkStateModel, LosesNoWakeUp) { EXPECT_TRUE(holds(executions)); }

TEST(ParkStateModel, FailsWithoutAnOrderingOrAStep) {
  EXPECT_TRUE(catches_each(executions, {
                                           weaken("notify", update, acq_rel, acquire),
                                           weaken("end", update, acq_rel, release),
                                           split("begin", acq_rel),
                                           split("notify", acq_rel),
                                           split("end", acq_rel),
                                       }));
}

}  // namespace
}  // namespace weft::model::park_state_tests
