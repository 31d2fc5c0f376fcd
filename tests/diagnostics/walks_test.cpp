// The walks that the dump makes in steps, with changes between the steps.

#include <cstdint>
#include <memory>
#include <numeric>
#include <vector>

#include "diagnostics/common.hpp"
#include "runtime/resumption_queue.hpp"
#include "timers/timer_wheel.hpp"

namespace diagnostics::walks_tests {
namespace {

namespace detail = weft::detail;
constexpr int step = detail::items_per_step;

class FifoWalk : public ::testing::Test {
 public:
  FifoWalk() {
    for (detail::work& item : items) queue.push(item);
    EXPECT_FALSE(queue.step(cursor, [](const detail::work&) {}));
  }

  void pop(int count) {
    detail::fork_queue::tree_ref tree;
    for (int i = 0; i < count; ++i) queue.pop(tree);
  }

  /// Expects the walk to go on with the items from `first` on.
  void expect_rest_from(int first) {
    std::vector<std::int64_t> seen;
    const auto note = [&](const detail::work& item) { seen.push_back(&item - items.data()); };
    while (!queue.step(cursor, note)) {
    }
    std::vector<std::int64_t> expected(items.size() - first);
    std::iota(expected.begin(), expected.end(), first);
    EXPECT_EQ(seen, expected);
  }

  std::vector<detail::work> items = std::vector<detail::work>(std::size_t{3} * step);
  detail::resumption_queue queue;
  detail::fifo_cursor cursor;
};

TEST_F(FifoWalk, KeepsItsPlaceAndLeavesOutNewItems) {
  pop(step);
  queue.push(items[0]);
  expect_rest_from(step);
}

TEST_F(FifoWalk, SkipsWhatHasLeftAheadOfIt) {
  pop(step + 1);
  expect_rest_from(step + 1);
}

TEST_F(FifoWalk, EndsIfAllHaveLeft) {
  pop(3 * step);
  queue.push(items[0]);
  expect_rest_from(3 * step);
}

TEST_F(FifoWalk, EndsIfItemsAreTakenOutOfTheMiddle) {
  detail::work_list taken;
  items[step].run = [](detail::work&) noexcept {};
  queue.take_if([](const detail::work& item) noexcept { return item.run != nullptr; }, taken);
  expect_rest_from(3 * step);
}

struct idle_timer final : detail::timer {
  void expire(detail::stop_batch& /*stops*/) noexcept override {}
};

TEST(WheelWalk, StepsOverTimersThatLeaveAndFollowsASlotThatMoves) {
  const auto wheel = std::make_unique<detail::timer_wheel>();
  std::vector<idle_timer> timers(6);
  for (idle_timer& each : timers) {
    each.deadline = weft::time_point(&each == &timers.back() ? 1h : 1s);
    wheel->insert(each);
  }
  wheel->begin_walk();
  EXPECT_EQ(wheel->walk_on(), timers.data());
  wheel->remove(timers[1]);
  EXPECT_EQ(wheel->walk_on(), &timers[2]);
  int steps = 1;  // Moves the last of the slot down, behind the walk.
  EXPECT_EQ(wheel->pop_due(weft::time_point(1s), steps), nullptr);
  EXPECT_EQ(wheel->walk_on(), &timers[3]);
  EXPECT_EQ(wheel->walk_on(), &timers[5]);
  EXPECT_EQ(wheel->walk_on(), nullptr);
}

}  // namespace
}  // namespace diagnostics::walks_tests
