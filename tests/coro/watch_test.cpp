#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

#include <weft/coro/watch.hpp>

#include "fixtures.hpp"
#include "sync_fixtures.hpp"

namespace weft::testing::watch_tests {
namespace {

using Watch = virtual_time;

task<std::vector<int>> follow(watch<int>::subscriber source) {
  std::vector<int> seen{source.get()};
  for (;;) {
    const std::optional<int> value = co_await source.changed();
    if (!value) co_return seen;
    seen.push_back(*value);
  }
}

task<> add_and_close(watch<int>& total, int count) {
  const auto add_one = [&](int /*index*/) { total.update([](int value) { return value + 1; }); };
  co_await parallel_for(0, count, add_one);
  total.close();
}

TEST_F(Watch, WakesEachSubscriberWithTheLatestValue) {
  watch<int> level(0);
  auto first = loop.spawn(level.subscribe().changed());
  auto second = loop.spawn(level.subscribe().changed());
  loop.run_until_idle();
  EXPECT_FALSE(first.is_ready());
  level.set(1);
  level.set(2);
  EXPECT_EQ(loop.block_on(first), 2);
  EXPECT_EQ(loop.block_on(second), 2);
  EXPECT_EQ(level.get(), 2);
}

TEST_F(Watch, ReportsAChangeThatCameBetweenAReadAndTheWait) {
  watch<int> level(0);
  auto source = level.subscribe();
  EXPECT_EQ(source.get(), 0);
  level.set(0);
  EXPECT_EQ(loop.block_on(source.changed()), 0);
  EXPECT_FALSE(is_ready_arm(loop, source.changed()));
}

TEST_F(Watch, CountsWhatASubscriberHasReadAsSeenByItAlone) {
  watch<int> level(0);
  auto reader = level.subscribe();
  auto other = level.subscribe();
  level.set(1);
  EXPECT_EQ(reader.get(), 1);
  EXPECT_EQ(reader.get(), 1);
  EXPECT_FALSE(is_ready_arm(loop, reader.changed()));
  EXPECT_TRUE(is_ready_arm(loop, other.changed()));
  EXPECT_EQ(level.get(), 1);
}

TEST_F(Watch, LosesNoUpdateAndEndsOnTheLastValueOnEveryExecutor) {
  on_every_executor([]() -> task<> {
    watch<int> total(0);
    const auto [seen, added] =
        co_await when_all(follow(total.subscribe()), add_and_close(total, 1000));
    EXPECT_EQ(std::ranges::adjacent_find(seen, std::greater_equal()), seen.end());
    EXPECT_EQ(seen.back(), 1000);
  });
}

TEST_F(Watch, RunsAnUpdateAgainIfAnotherChangeCameFirst) {
  watch<int> level(1);
  level.update([&](int value) {
    if (value == 1) level.set(2);
    return value * 10;
  });
  EXPECT_EQ(level.get(), 20);
}

TEST_F(Watch, CloseRefusesChangesAndStillGivesTheLastOne) {
  watch<int> level(0);
  auto source = level.subscribe();
  level.set(1);
  level.close();
  EXPECT_TRUE(level.is_closed());
  EXPECT_THROW(level.set(2), channel_closed_error);
  EXPECT_THROW(level.update(std::negate()), channel_closed_error);
  EXPECT_EQ(loop.block_on(source.changed()), 1);
  EXPECT_EQ(loop.block_on(source.changed()), std::nullopt);
}

TEST_F(Watch, LeavesItsLastValueToSubscribersThatOutliveIt) {
  auto level = std::make_unique<watch<int>>(7);
  auto source = level->subscribe();
  auto waiting = loop.spawn(source.changed());
  loop.run_until_idle();
  level.reset();
  EXPECT_EQ(loop.block_on(waiting), std::nullopt);
  EXPECT_EQ(source.get(), 7);
}

TEST_F(Watch, LosesNoChangeToATimeoutOrToAnotherArm) {
  watch<int> level(0);
  auto source = level.subscribe();
  EXPECT_THROW(loop.block_on(with_timeout(source.changed(), 1s)), timeout_error);

  event other;
  auto chosen = loop.spawn(select(source.changed(), other.wait()));
  loop.run_until_idle();
  other.set();
  level.set(1);
  EXPECT_EQ(loop.block_on(chosen).index(), 1U);
  EXPECT_EQ(loop.block_on(source.changed()), 1);
}

TEST_F(Watch, DoesNotCountAValueAsSeenIfItsCopyThrew) {
  bool broken = true;
  watch<fragile_copy> level(fragile_copy(0, broken));
  auto source = level.subscribe();
  level.set(fragile_copy(1, broken));
  EXPECT_THROW(static_cast<void>(source.get()), std::runtime_error);
  EXPECT_EQ(loop.block_on(outcome_of(source.changed())), "copy failed");
  broken = false;
  EXPECT_EQ(loop.block_on(source.changed()).value().number, 1);
}

TEST_F(Watch, FreesTheOldValueUnderNoLock) {
  std::optional<watch<std::shared_ptr<calls_back>>> level;
  bool saw_its_successor = false;
  const std::function<void()> look = [&] { saw_its_successor = level->get() == nullptr; };
  level.emplace(std::make_shared<calls_back>(look));
  const auto idle = level->subscribe();
  level->set(nullptr);
  EXPECT_TRUE(saw_its_successor);
}

TEST_F(Watch, ShowsInTheTaskDump) {
  const watch<int> level(0);
  const auto waiting = loop.spawn(follow(level.subscribe()));
  loop.run_until_idle();
  EXPECT_THAT(dump_tasks(loop), HasSubstr("waits for watch change at "));
}

}  // namespace
}  // namespace weft::testing::watch_tests
