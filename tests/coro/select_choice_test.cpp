// Which arm is chosen: one alone under threads, and each in its turn among those that are ready.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "fixtures.hpp"

namespace weft::testing::select_choice_tests {
namespace {

using SelectChoice = virtual_time;

constexpr int rounds = 1000;

/// A fair share of the rounds. Chance misses it less than once in 10^12 runs.
auto about(int share) {
  return ::testing::AllOf(::testing::Gt(share - 120), ::testing::Lt(share + 120));
}

/// The wins of four channels, of which those that are `ready` always have a message.
task<std::array<int, 4>> count_wins(std::array<bool, 4> ready, bool biased) {
  std::array<channel<int>, 4> all{channel<int>(1), channel<int>(1), channel<int>(1),
                                  channel<int>(1)};
  std::array<int, 4> wins{};
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (ready[i] && all[i].size() == 0) co_await all[i].send(0);
    }
    if (biased) {
      const auto chosen = co_await select_biased(all[0].receive(), all[1].receive(),
                                                 all[2].receive(), all[3].receive());
      ++wins[chosen.index()];
    } else {
      const auto chosen =
          co_await select(all[0].receive(), all[1].receive(), all[2].receive(), all[3].receive());
      ++wins[chosen.index()];
    }
  }
  co_return wins;
}

TEST_F(SelectChoice, GivesEachReadyArmTheSameChance) {
  EXPECT_THAT(loop.block_on(count_wins({true, true, true, true}, false)), Each(about(rounds / 4)));
  // Trying them in order from a random start would give the last arm three quarters.
  EXPECT_THAT(loop.block_on(count_wins({true, false, false, true}, false)),
              ElementsAre(about(rounds / 2), 0, 0, about(rounds / 2)));
}

TEST_F(SelectChoice, TheBiasedFormTakesTheFirstThatIsReady) {
  EXPECT_THAT(loop.block_on(count_wins({false, true, true, true}, true)),
              ElementsAre(0, rounds, 0, 0));
}

TEST_F(SelectChoice, FavoursNoKindOfArm) {
  std::array<int, 4> wins{};
  run([&]() -> task<> {
    mutex lock;
    const std::stop_token stopped = stopped_token();
    future<int> job = loop.submit([] { return 1; });
    co_await job.ready();
    for (int round = 0; round < rounds; ++round) {
      const auto chosen = co_await select(lock.lock(), sleep_for(0s), stopped, job.ready());
      ++wins[chosen.index()];
    }
  });
  EXPECT_THAT(wins, Each(about(rounds / 4)));
}

/// Whether `arm` wins against a later one that is always ready.
template <class Arm>
task<bool> is_seen_ready(Arm arm) {
  const auto chosen = co_await select_biased(std::move(arm), sleep_for(0s));
  co_return chosen.index() == 0;
}

TEST_F(SelectChoice, SeesThatAnArmWhichWasBlockedHasBecomeReady) {
  const auto ready = [&](auto arm) { return loop.block_on(is_seen_ready(std::move(arm))); };

  channel<int> one(1);
  EXPECT_FALSE(ready(one.receive()));
  EXPECT_TRUE(ready(one.send(1)));
  EXPECT_FALSE(ready(one.send(2)));
  EXPECT_TRUE(ready(one.receive()));
  EXPECT_FALSE(ready(one.receive()));
  EXPECT_TRUE(ready(one.send(3)));
  EXPECT_EQ(one.try_receive(), 3);
  EXPECT_FALSE(ready(one.receive()));
  one.close();
  EXPECT_TRUE(ready(one.receive()));

  semaphore permits(0);
  EXPECT_FALSE(ready(permits.acquire()));
  permits.add_permits(1);
  EXPECT_TRUE(ready(permits.acquire()));

  event signal;
  EXPECT_FALSE(ready(signal.wait()));
  signal.set();
  EXPECT_TRUE(ready(signal.wait()));
}

task<std::size_t> offer_both_ways(channel<int>& meeting) {
  const auto chosen = co_await select(meeting.send(1), meeting.receive());
  co_return chosen.index();
}

TEST_F(SelectChoice, SeesAPeerThatHasComeToAChannelWithoutABuffer) {
  run([&]() -> task<> {
    channel<int> meeting(0);
    for (const bool receives : {true, false}) {
      const auto meet = [&] {
        return receives ? is_seen_ready(meeting.receive()) : is_seen_ready(meeting.send(2));
      };
      const bool met_nobody = co_await meet();
      EXPECT_FALSE(met_nobody);
      future<std::size_t> peer = loop.spawn(offer_both_ways(meeting));
      co_await sleep_for(1ms);
      const bool met_peer = co_await meet();
      EXPECT_TRUE(met_peer);
      const std::size_t peers_arm = co_await peer;
      EXPECT_EQ(peers_arm, receives ? 0 : 1);
    }
  });
}

using tick_race = task<std::optional<time_point>> (*)(channel<int>&, interval&);

task<std::optional<time_point>> tick_by_select(channel<int>& busy, interval& every) {
  const auto chosen = co_await select(busy.receive(), every.tick());
  if (chosen.index() == 0) co_return std::nullopt;
  co_return std::get<1>(chosen);
}

task<std::optional<time_point>> tick_by_when_any(channel<int>& busy, interval& every) {
  const auto [message, due] = co_await when_any(busy.receive(), every.tick());
  co_return due;
}

/// When five ticks of 50 ms were due, beside a channel that is never empty. Each round takes 1 ms,
/// but that of the second tick lasts until 275 ms.
task<std::vector<std::int64_t>> ticks_beside_messages(test_executor& loop, tick_race race,
                                                      missed_tick policy) {
  const time_point start = now();
  interval every(50ms, policy);
  channel<int> busy(1);
  std::vector<std::int64_t> ticks;
  while (ticks.size() < 5 && now() < start + 1s) {
    if (busy.size() == 0) co_await busy.send(0);
    const std::optional<time_point> due = co_await race(busy, every);
    if (due.has_value()) ticks.push_back((*due - start) / 1ms);
    loop.jump(due.has_value() && ticks.size() == 2 ? start + 275ms - now() : 1ms);
  }
  co_return ticks;
}

TEST_F(SelectChoice, ABusyChannelCostsAnIntervalNoTick) {
  for (const tick_race race : {&tick_by_select, &tick_by_when_any}) {
    SCOPED_TRACE(race == &tick_by_select ? "select" : "when_any");
    const auto ticks = [&](missed_tick policy) {
      return loop.block_on(ticks_beside_messages(loop, race, policy));
    };
    EXPECT_THAT(ticks(missed_tick::delay), ElementsAre(50, 100, 275, 325, 375));
    EXPECT_THAT(ticks(missed_tick::skip), ElementsAre(50, 100, 300, 350, 400));
    EXPECT_THAT(ticks(missed_tick::catch_up), ElementsAre(50, 100, 150, 200, 250));
  }
}

/// The numbers that went through each of two channels.
using traffic = std::array<std::vector<int>, 2>;

task<> send_to_either(channel<int>& left, channel<int>& right, traffic& sent) {
  for (int i = 0; i < rounds; ++i) {
    const auto chosen = co_await select(left.send(i), right.send(i));
    sent[chosen.index()].push_back(i);
  }
  left.close();
  right.close();
}

task<> collect(channel<int>& in, std::vector<int>& received) {
  for (;;) {
    const std::optional<int> number = co_await in.receive();
    if (!number.has_value()) co_return;
    received.push_back(*number);
  }
}

TEST_F(SelectChoice, DoesExactlyOneOfTwoSendsUnderThreads) {
  // A pool each, since one pool would keep tasks that wake each other on one worker.
  work_stealing_pool sender({.threads = 1});
  work_stealing_pool first({.threads = 1});
  thread_pool second({.core_threads = 1});
  for (const int capacity : {0, 1}) {
    channel<int> left(capacity);
    channel<int> right(capacity);
    traffic sent;
    traffic received;
    wait_all(std::array{sender.spawn(send_to_either(left, right, sent)),
                        first.spawn(collect(left, received[0])),
                        second.spawn(collect(right, received[1]))});
    EXPECT_EQ(sent[0].size() + sent[1].size(), rounds);
    EXPECT_EQ(received, sent);
  }
}

task<> send_or_receive(channel<int>& out, channel<int>& in, std::vector<int>& sent,
                       std::vector<int>& received) {
  for (int i = 0; i < rounds; ++i) {
    const auto chosen = co_await select(out.send(i), in.receive());
    if (chosen.index() == 0) {
      sent.push_back(i);
    } else {
      received.push_back(std::get<1>(chosen).value());
    }
  }
}

TEST_F(SelectChoice, TwoSelectsOnOppositeEndsAgreeOnEachMessage) {
  work_stealing_pool stealing({.threads = 3});
  thread_pool other({.core_threads = 2});
  channel<int> there(0);
  channel<int> back(0);
  for (executor* const peer : std::array<executor*, 2>{&stealing, &other}) {
    for (channel<int>* const reply : {&back, &there}) {
      traffic sent;
      traffic received;
      wait_all(std::array{stealing.spawn(send_or_receive(there, *reply, sent[0], received[1])),
                          peer->spawn(send_or_receive(*reply, there, sent[1], received[0]))});
      EXPECT_EQ(sent[0].size() + sent[1].size(), rounds);
      EXPECT_EQ(received, sent);
    }
  }
}

TEST_F(SelectChoice, ASelectDoesNotSendToItself) {
  channel<int> both_ways(0);
  std::vector<int> moved;
  EXPECT_THROW(loop.block_on(send_or_receive(both_ways, both_ways, moved, moved)), deadlock_error);
  EXPECT_THAT(moved, IsEmpty());
}

}  // namespace
}  // namespace weft::testing::select_choice_tests
