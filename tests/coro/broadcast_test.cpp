#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <random>
#include <stdexcept>
#include <utility>
#include <vector>

#include <weft/coro/broadcast.hpp>

#include "fixtures.hpp"
#include "sync_fixtures.hpp"

namespace weft::testing::broadcast_tests {
namespace {

using Broadcast = virtual_time;
using ::testing::Pair;
using ::testing::ThrowsMessage;

using listener = broadcast<int>::subscriber;
/// Each value, and how many were missed before it.
using transcript = std::vector<std::pair<int, std::int64_t>>;

task<transcript> listen(listener source) {
  transcript heard;
  for (;;) {
    const auto message = co_await source.receive();
    if (!message) co_return heard;
    heard.emplace_back(message->value, message->missed);
  }
}

task<> count_to(int last, broadcast<int>& news) {
  for (int i = 1; i <= last; ++i) {
    news.send(i);
    if (i % 7 == 0) co_await yield();
  }
  news.close();
}

TEST_F(Broadcast, GivesEachSubscriberWhatIsSentAfterItCame) {
  broadcast<int> news(4);
  news.send(1);
  auto early = loop.spawn(listen(news.subscribe()));
  loop.run_until_idle();
  news.send(2);
  auto late = loop.spawn(listen(news.subscribe()));
  news.send(3);
  EXPECT_EQ(news.subscriber_count(), 2);
  news.close();
  EXPECT_THAT(loop.block_on(early), ElementsAre(Pair(2, 0), Pair(3, 0)));
  EXPECT_THAT(loop.block_on(late), ElementsAre(Pair(3, 0)));
  EXPECT_EQ(news.subscriber_count(), 0);
}

TEST_F(Broadcast, TellsOnlyTheSlowSubscriberWhatItMissed) {
  broadcast<int> news(2);
  listener slow = news.subscribe();
  listener quick = news.subscribe();
  for (int i = 1; i <= 5; ++i) {
    news.send(i);
    EXPECT_EQ(quick.try_receive().value().missed, 0);
  }
  news.close();
  EXPECT_THAT(loop.block_on(listen(std::move(slow))), ElementsAre(Pair(4, 3), Pair(5, 0)));
}

TEST_F(Broadcast, AccountsForEveryValueOnEveryExecutor) {
  on_every_executor([]() -> task<> {
    broadcast<int> news(4);
    const auto [first, second, sent] =
        co_await when_all(listen(news.subscribe()), listen(news.subscribe()), count_to(300, news));
    for (const transcript& heard : {first, second}) {
      std::int64_t last = 0;
      for (const auto& [value, missed] : heard) {
        EXPECT_EQ(value, std::exchange(last, value) + missed + 1);
      }
      EXPECT_EQ(last, 300);
    }
  });
}

TEST_F(Broadcast, GivesAllSubscribersTheSameOrderOfManySenders) {
  broadcast<int> news(1000);
  thread_pool listeners({.core_threads = 2});
  auto first = listeners.spawn(listen(news.subscribe()));
  auto second = listeners.spawn(listen(news.subscribe()));
  const auto send = [&](int value) { news.send(value); };
  work_stealing_pool({.threads = 3}).spawn(parallel_for(0, 1000, send)).get();
  news.close();
  const transcript heard = first.get();
  EXPECT_EQ(heard.size(), 1000U);
  EXPECT_EQ(heard, second.get());
}

TEST_F(Broadcast, HoldsAValueOnlyWhileASubscriberCanStillGetIt) {
  const tracker value = make_tracker();
  broadcast<tracker> news(3);
  news.send(value);
  EXPECT_EQ(value.use_count(), 1);

  auto reader = news.subscribe();
  auto idler = news.subscribe();
  for (int i = 0; i < 10; ++i) news.send(value);
  EXPECT_EQ(value.use_count(), 1 + 3);
  ASSERT_TRUE(reader.try_receive().has_value());
  EXPECT_EQ(value.use_count(), 1 + 3);
  idler = {};
  EXPECT_EQ(value.use_count(), 1 + 2);
  ASSERT_TRUE(reader.try_receive().has_value());
  EXPECT_EQ(value.use_count(), 1 + 1);
}

TEST_F(Broadcast, CloseRefusesSendsAndEndsLaterSubscribersAtOnce) {
  broadcast<int> news(1);
  news.close();
  EXPECT_TRUE(news.is_closed());
  EXPECT_THROW(news.send(1), channel_closed_error);
  EXPECT_THAT(loop.block_on(listen(news.subscribe())), IsEmpty());
}

TEST_F(Broadcast, ClosesWhenItIsDestroyedAndSubscribersReadTheRest) {
  auto news = std::make_unique<broadcast<int>>(4);
  listener idle = news->subscribe();
  news->send(1);
  auto waiting = loop.spawn(listen(news->subscribe()));
  loop.run_until_idle();
  news.reset();
  EXPECT_THAT(loop.block_on(waiting), IsEmpty());
  EXPECT_THAT(loop.block_on(listen(std::move(idle))), ElementsAre(Pair(1, 0)));
}

TEST_F(Broadcast, LetsAReceiveOutliveItsSubscriber) {
  broadcast<int> news(1);
  auto waiting = loop.spawn(news.subscribe().receive());
  loop.run_until_idle();
  news.send(1);
  EXPECT_EQ(loop.block_on(waiting).value().value, 1);
  EXPECT_EQ(news.subscriber_count(), 0);
}

TEST_F(Broadcast, LosesNothingToATimeoutOrToAnotherArm) {
  broadcast<int> news(1);
  listener source = news.subscribe();
  EXPECT_THROW(loop.block_on(with_timeout(source.receive(), 1s)), timeout_error);

  event other;
  auto chosen = loop.spawn(select(source.receive(), other.wait()));
  loop.run_until_idle();
  other.set();
  news.send(1);
  EXPECT_EQ(loop.block_on(chosen).index(), 1U);

  news.send(2);
  const auto message = std::get<0>(loop.block_on(select_biased(source.receive(), other.wait())));
  EXPECT_EQ(message.value().value, 2);
  EXPECT_EQ(message.value().missed, 1);
}

TEST_F(Broadcast, IsAReadyArmThoughAnotherSubscriberWaits) {
  broadcast<int> news(1);
  listener behind = news.subscribe();
  news.send(1);
  listener ahead = news.subscribe();
  EXPECT_FALSE(is_ready_arm(loop, ahead.receive()));
  EXPECT_TRUE(is_ready_arm(loop, behind.receive()));
}

TEST_F(Broadcast, KeepsAMessageWhoseCopyThrew) {
  bool broken = true;
  broadcast<fragile_copy> news(1);
  auto source = news.subscribe();
  auto waiting = loop.spawn(outcome_of(source.receive()));
  loop.run_until_idle();
  news.send(fragile_copy(1, broken));
  news.send(fragile_copy(2, broken));
  EXPECT_EQ(loop.block_on(waiting), "copy failed");
  broken = false;
  const auto [value, missed] = source.try_receive().value();
  EXPECT_EQ(value.number, 2);
  EXPECT_EQ(missed, 1);
}

TEST_F(Broadcast, LetsAValuesCopyAndDestructorUseIt) {
  broadcast<calls_back> news(1);
  int calls = 0;
  const std::function<void()> take_the_lock = [&] { calls += news.is_closed() ? 0 : 1; };
  news.send(calls_back(take_the_lock));  // Dropped.
  auto source = news.subscribe();
  news.send(calls_back(take_the_lock));  // Pushed out.
  news.send(calls_back(take_the_lock));  // Read.
  EXPECT_TRUE(loop.block_on(source.receive()).has_value());
  news.send(calls_back(take_the_lock));  // Left behind.
  const int before = calls;
  source = {};
  EXPECT_EQ(calls, before + 1);
}

TEST_F(Broadcast, NamesItsMisuses) {
  EXPECT_THAT([] { broadcast<int>(0); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("broadcast capacity")));
  listener source;
  EXPECT_THAT(loop.block_on(outcome_of(source.receive())), HasSubstr("subscriber is empty"));
  EXPECT_FALSE(is_ready_arm(loop, only_if(false, source.receive())));

  broadcast<int> news(1);
  source = news.subscribe();
  auto first = loop.spawn(source.receive());
  EXPECT_THAT(loop.block_on(outcome_of(source.receive())), HasSubstr("another call is using"));
  EXPECT_THROW(static_cast<void>(source.try_receive()), std::logic_error);
  news.send(1);
  EXPECT_EQ(loop.block_on(first).value().value, 1);
}

TEST_F(Broadcast, ShowsInTheTaskDump) {
  broadcast<int> news(1);
  const auto waiting = loop.spawn(listen(news.subscribe()));
  loop.run_until_idle();
  EXPECT_THAT(dump_tasks(loop), HasSubstr("waits for broadcast receive at "));
}

TEST_F(Broadcast, BehavesLikeABoundedQueueForEachSubscriber) {
  struct modelled {
    listener source;
    std::deque<int> unread;
    std::int64_t missed = 0;
  };
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const int capacity = 1 + static_cast<int>(seed % 5);
    broadcast<int> news(capacity);
    std::vector<modelled> all(3);
    for (modelled& each : all) each.source = news.subscribe();

    for (int step = 0; step < 300; ++step) {
      modelled& one = all[random() % all.size()];
      if (random() % 20 == 0) {
        one = {news.subscribe(), {}, 0};
      } else if (random() % 3 == 0) {
        news.send(step);
        for (modelled& each : all) {
          each.unread.push_back(step);
          for (; std::ssize(each.unread) > capacity; ++each.missed) each.unread.pop_front();
        }
      } else if (const auto message = one.source.try_receive()) {
        ASSERT_FALSE(one.unread.empty());
        ASSERT_EQ(message->value, one.unread.front());
        ASSERT_EQ(message->missed, std::exchange(one.missed, 0));
        one.unread.pop_front();
      } else {
        ASSERT_THAT(one.unread, IsEmpty());
      }
    }
  }
}

}  // namespace
}  // namespace weft::testing::broadcast_tests
