// One select among other tasks: its results, its errors, and turning arms off.

#include <memory>
#include <optional>
#include <stop_token>
#include <variant>
#include <vector>

#include "fixtures.hpp"

namespace weft::testing::select_tests {
namespace {

class Select : public virtual_time {
 protected:
  auto either() { return select(left.receive(), right.receive()); }

  /// The future of its `outcome_of`, once it waits.
  future<std::string> begin_waiting(task<> work) {
    future<std::string> outcome = loop.spawn(outcome_of(std::move(work)));
    loop.run_until_idle();
    EXPECT_FALSE(outcome.is_ready());
    return outcome;
  }

  channel<int> left{1};
  channel<int> right{1};
};

using either_result = std::variant<std::optional<int>, std::optional<int>>;

TEST_F(Select, IsAwaitableLikeAnyOtherOperation) {
  const either_result seven_from_the_right(std::in_place_index<1>, 7);
  future<either_result> spawned = loop.spawn(either());
  loop.block_on(right.send(7));
  EXPECT_TRUE(loop.block_on(spawned) == seven_from_the_right);

  const auto [chosen, sent] = loop.block_on(when_all(as_result(either()), right.send(7)));
  EXPECT_TRUE(chosen.value() == seven_from_the_right);
}

TEST_F(Select, TakesOneMessageFromAChannelThatIsListedTwice) {
  auto waiting = loop.spawn(select(left.receive(), left.receive()));
  loop.run_until_idle();
  ASSERT_TRUE(left.try_send(1));
  ASSERT_TRUE(left.try_send(2));
  const auto message = [](std::optional<int> received) { return received; };
  EXPECT_EQ(std::visit(message, loop.block_on(waiting)), 1);
  EXPECT_EQ(std::visit(message, loop.block_on(select(left.receive(), left.receive()))), 2);
  EXPECT_EQ(left.size(), 0);
}

TEST_F(Select, ANamedSendKeepsItsValueUntilItWins) {
  channel<std::unique_ptr<int>> out(0);
  const auto keep_trying = [&]() -> task<int> {
    auto sending = out.send(std::make_unique<int>(7));
    for (int losses = 0;; ++losses) {
      const auto chosen = co_await select(sending, sleep_for(2s));
      if (chosen.index() == 0) co_return losses;
    }
  };
  future<int> losses = loop.spawn(keep_trying());
  loop.advance(5s);
  EXPECT_THAT(out.try_receive().value(), ::testing::Pointee(7));
  EXPECT_EQ(loop.block_on(losses), 2);
}

TEST_F(Select, ANamedSendThatHasWonIsRefused) {
  channel<std::unique_ptr<int>> out(2);
  auto sending = out.send(std::make_unique<int>(7));
  EXPECT_EQ(loop.block_on(select(sending, sleep_for(2s))).index(), 0);
  EXPECT_THROW(loop.block_on(select(sending, sleep_for(2s))), std::logic_error);
  EXPECT_EQ(out.size(), 1);
}

TEST_F(Select, TheJobOfALosingFutureRunsOn) {
  future<int> job = loop.spawn(give_after(3s, 7));
  EXPECT_EQ(loop.block_on(select(job.ready(), sleep_for(1s))).index(), 1);
  EXPECT_EQ(loop.block_on(outcome_of(with_timeout(job.ready(), 1s))), "timed out");
  EXPECT_EQ(loop.block_on(job), 7);
  EXPECT_EQ(elapsed(), 3s);
}

TEST_F(Select, AFutureThatWinsKeepsItsException) {
  future<> job = loop.spawn(fail_after(1s, "failed"));
  EXPECT_EQ(loop.block_on(select(job.ready(), sleep_for(1h))).index(), 0);
  EXPECT_EQ(loop.block_on(outcome_of(std::move(job))), "failed");
}

TEST_F(Select, ThrowsTheErrorOfTheWinnerAlone) {
  ASSERT_TRUE(right.try_send(1));
  const auto receive_or_send = [&] { return select_biased(left.receive(), right.send(2)); };
  future<std::string> waiting = begin_waiting(awaiting(receive_or_send()));
  right.close();
  ASSERT_TRUE(left.try_send(3));
  EXPECT_EQ(loop.block_on(waiting), "closed");
  EXPECT_EQ(std::get<0>(loop.block_on(receive_or_send())), 3);
  EXPECT_THROW(loop.block_on(as_result(receive_or_send())).value(), channel_closed_error);
}

TEST_F(Select, SaysThatAnObjectWasDestroyedDuringTheWait) {
  std::optional<channel<int>> doomed(std::in_place, 0);
  auto waiting = begin_waiting(awaiting(select(left.receive(), doomed->receive())));
  doomed.reset();
  ASSERT_TRUE(left.try_send(1));
  EXPECT_THAT(loop.block_on(waiting), HasSubstr("destroyed during a wait on it (channel receive)"));
  EXPECT_EQ(left.size(), 1);
}

TEST_F(Select, TakesNothingInATaskThatIsAlreadyCancelled) {
  ASSERT_TRUE(left.try_send(1));
  EXPECT_EQ(loop.block_on(outcome_of(with_stop_token(awaiting(either()), stopped_token()))),
            "cancelled");
  EXPECT_EQ(left.size(), 1);
}

TEST_F(Select, KeepsAMessageThatCameBeforeTheCancellation) {
  future<either_result> waiting = loop.spawn(either());
  loop.run_until_idle();
  ASSERT_TRUE(left.try_send(1));
  waiting.cancel();
  EXPECT_EQ(std::get<0>(loop.block_on(waiting)), 1);
}

TEST_F(Select, EndsAtATimeoutAndAtShutdownNow) {
  EXPECT_EQ(loop.block_on(outcome_of(with_timeout(either(), 1s))), "timed out");
  EXPECT_EQ(elapsed(), 1s);

  future<std::string> waiting = begin_waiting(awaiting(either()));
  EXPECT_THAT(loop.shutdown_now(), IsEmpty());
  ASSERT_TRUE(left.try_send(1));
  ASSERT_TRUE(loop.await_termination(1h));
  EXPECT_EQ(waiting.get(), "cancelled");
  EXPECT_EQ(left.size(), 1);
}

using OnlyIf = Select;

task<either_result> receive_from_those_on(channel<int>& left, bool left_on, channel<int>& right,
                                          bool right_on) {
  co_return co_await select(only_if(left_on, left.receive()), only_if(right_on, right.receive()));
}

task<> send_and_close(channel<int>& out, int first, int last) {
  for (int i = first; i <= last; ++i) {
    co_await sleep_for(1s);
    co_await out.send(i);
  }
  out.close();
}

TEST_F(OnlyIf, LetsALoopGoOnWithoutAChannelThatHasClosed) {
  std::vector<int> from_left;
  std::vector<int> from_right;
  const auto merge = [&]() -> task<> {
    for (bool left_on = true, right_on = true; left_on || right_on;) {
      const either_result chosen = co_await receive_from_those_on(left, left_on, right, right_on);
      if (chosen.index() == 0) {
        left_on = std::get<0>(chosen).has_value();
        from_left.push_back(std::get<0>(chosen).value_or(-1));
      } else {
        right_on = std::get<1>(chosen).has_value();
        from_right.push_back(std::get<1>(chosen).value_or(-1));
      }
    }
  };
  loop.block_on(when_all(merge(), send_and_close(left, 1, 1), send_and_close(right, 2, 4)));
  EXPECT_THAT(from_left, ElementsAre(1, -1));
  EXPECT_THAT(from_right, ElementsAre(2, 3, 4, -1));
}

TEST_F(OnlyIf, LeavesOutAFutureThatIsEmpty) {
  const future<int> job;
  EXPECT_EQ(loop.block_on(select(only_if(job.valid(), job.ready()), sleep_for(1s))).index(), 1);
}

TEST_F(OnlyIf, RefusesASelectWhoseArmsAreAllOff) {
  ASSERT_TRUE(left.try_send(1));
  EXPECT_THAT([&] { loop.block_on(receive_from_those_on(left, false, right, false)); },
              ::testing::ThrowsMessage<std::logic_error>(HasSubstr("turned off")));
  EXPECT_EQ(left.size(), 1);
}

}  // namespace
}  // namespace weft::testing::select_tests
