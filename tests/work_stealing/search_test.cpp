// Whom a thief visits, and whom it wakes.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>
#include <set>
#include <vector>

#include "work_stealing/sleep_protocol.hpp"
#include "work_stealing/victim_picker.hpp"

namespace weft::testing::search_tests {
namespace {

using detail::work_in;
using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

constexpr int workers = 128;

class Sleepers : public ::testing::Test {
 protected:
  Sleepers() {
    for (int i = 0; i < workers; ++i) static_cast<void>(sleepers.announce_sleep(i, false));
  }

  detail::sleep_protocol<> sleepers{workers, workers / 2};
};

TEST_F(Sleepers, WakeTheLatestAndThenEachOtherOnce) {
  std::vector<int> woken;
  while (const std::optional<int> next = sleepers.claim_sleeper(work_in::worker)) {
    EXPECT_EQ(sleepers.claim_sleeper(work_in::worker), std::nullopt);
    EXPECT_TRUE(sleepers.end_sleep(*next));
    static_cast<void>(sleepers.end_search());
    woken.push_back(*next);
  }
  EXPECT_EQ(woken.front(), workers - 1);
  EXPECT_EQ(woken.size(), workers);
  EXPECT_EQ(std::set(woken.begin(), woken.end()).size(), workers);
}

TEST_F(Sleepers, WakeSideBySideUpToTheLimitOfSearchers) {
  while (sleepers.claim_sleeper(work_in::worker, 3).has_value()) {
  }
  EXPECT_EQ(sleepers.searchers(), 3);
  while (sleepers.claim_sleeper(work_in::worker, workers).has_value()) {
  }
  EXPECT_EQ(sleepers.searchers(), workers / 2);
}

TEST_F(Sleepers, ThatAreReservedWakeOnlyForTheInjectionQueue) {
  for (int i = 0; i < workers; ++i) ASSERT_TRUE(sleepers.try_reserve());
  EXPECT_FALSE(sleepers.try_reserve());
  EXPECT_LT(sleepers.idle_counts(), detail::local_deque::one_thief);
  EXPECT_EQ(sleepers.claim_sleeper(work_in::worker), std::nullopt);
  EXPECT_EQ(sleepers.claim_sleeper(work_in::injection_queue), workers - 1);
  EXPECT_FALSE(sleepers.end_sleep(0));  // As for a timer.

  int left = 0;
  while (sleepers.end_reservation()) ++left;
  EXPECT_EQ(left, workers - 2);
}

class VictimPicker : public ::testing::Test {
 protected:
  VictimPicker() {
    for (const int each : {1, 5, 63, 64, 127}) awake_.insert(each);
  }

  std::vector<int> pass(std::optional<int> first) {
    std::vector<int> victims;
    for (picker_.begin_pass(first); !picker_.is_pass_over();) {
      const std::span<const int> few = picker_.next(3);
      EXPECT_LE(few.size(), 3);
      victims.insert(victims.end(), few.begin(), few.end());
    }
    return victims;
  }

  void note_success(int victim) { picker_.note_success(victim); }

 private:
  detail::worker_set<> awake_{workers};
  detail::victim_order order_{workers, detail::topology()};
  detail::victim_picker picker_{5, workers, awake_, order_};
};

TEST_F(VictimPicker, VisitsEachOtherWorkerThatIsAwakeFromARandomOneOn) {
  std::set<int> firsts;
  for (int i = 0; i < 100; ++i) {
    const std::vector<int> victims = pass(std::nullopt);
    ASSERT_THAT(victims, UnorderedElementsAre(1, 63, 64, 127));
    firsts.insert(victims.front());
  }
  EXPECT_THAT(firsts, ElementsAre(1, 63, 64, 127));
}

TEST_F(VictimPicker, MostlyReturnsToARichVictimButStarvesNoOther) {
  std::multiset<int> firsts;
  for (int i = 0; i < 800; ++i) {
    note_success(63);
    firsts.insert(pass(std::nullopt).front());
  }
  EXPECT_GE(firsts.count(63), 700);
  EXPECT_THAT(std::set(firsts.begin(), firsts.end()), ElementsAre(1, 63, 64, 127));
}

TEST_F(VictimPicker, BeginsWithTheOneThatWasNamed) {
  EXPECT_EQ(pass(64).front(), 64);
  EXPECT_THAT(pass(64), UnorderedElementsAre(1, 63, 64, 127));
  EXPECT_EQ(pass(7).front(), 7);
  EXPECT_THAT(pass(5), UnorderedElementsAre(1, 63, 64, 127));
}

}  // namespace
}  // namespace weft::testing::search_tests
