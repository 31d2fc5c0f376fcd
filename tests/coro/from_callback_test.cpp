#include <future>
#include <memory>
#include <optional>
#include <stdexcept>

#include "fixtures.hpp"

namespace weft::testing::from_callback_tests {
namespace {

/// Stands for a library with one call under way, whose cancel function gives `answer()`.
class FromCallback : public virtual_time {
 protected:
  template <class Answer>
  future<int> start_and_cancel(Answer answer) {
    future<int> pending = loop.spawn(from_callback<int>([this, answer](promise<int>& done) {
      callback = &done;
      return [this, answer] {
        ++cancels;
        return answer();
      };
    }));
    loop.run_until_idle();
    pending.cancel();
    EXPECT_EQ(cancels, 0) << "the task calls it, not the canceller";
    return pending;
  }

  promise<int>* callback = nullptr;
  int cancels = 0;
};

TEST_F(FromCallback, TakesAValueFromAnotherThreadAndResumesAtHome) {
  on_every_executor([]() -> task<> {
    std::jthread library;
    const auto start = [&](promise<std::unique_ptr<int>>& done) {
      library = std::jthread([&done] { done.set_value(std::make_unique<int>(5)); });
    };
    const std::unique_ptr<int> value = co_await from_callback<std::unique_ptr<int>>(start);
    EXPECT_EQ(*value, 5);
    EXPECT_NE(std::this_thread::get_id(), library.get_id());
  });
}

TEST_F(FromCallback, MayBeCalledBackAtOnceAnyNumberOfTimes) {
  run([]() -> task<> {
    int sum = 0;
    for (int i = 0; i < 100'000; ++i) {
      const int one = co_await from_callback<int>([](promise<int>& done) {
        done.set_value(1);
        return [] { ADD_FAILURE() << "nothing was cancelled"; };
      });
      sum += one;
    }
    EXPECT_EQ(sum, 100'000);
  });
}

TEST_F(FromCallback, ThrowsWhatTheStartOrTheCallbackGives) {
  const auto refuse = [](promise<>& /*done*/) { throw std::length_error("start"); };
  EXPECT_THROW(loop.block_on(from_callback(refuse)), std::length_error);
  const auto fail = [](promise<>& done) {
    done.set_exception(std::make_exception_ptr(std::out_of_range("callback")));
  };
  EXPECT_THROW(loop.block_on(from_callback(fail)), std::out_of_range);
  const auto forget = [](promise<>& done) { const promise<> dropped = std::move(done); };
  EXPECT_THROW(loop.block_on(from_callback(forget)), std::future_error);
}

TEST_F(FromCallback, StartsNothingInACancelledTask) {
  const auto start = [](promise<>& /*done*/) { ADD_FAILURE() << "it was started"; };
  EXPECT_THROW(loop.block_on(with_stop_token(from_callback(start), stopped_token())),
               cancelled_error);
}

TEST_F(FromCallback, CancelledWaitsForTheCallbackAndKeepsItsResult) {
  future<int> pending = start_and_cancel([] {});
  loop.advance(1h);
  EXPECT_EQ(cancels, 1);
  ASSERT_FALSE(pending.is_ready());
  EXPECT_TRUE(callback->set_value(7));
  EXPECT_EQ(loop.block_on(std::move(pending)), 7);
}

TEST_F(FromCallback, CancelledEndsAtOnceIfTheCallbackIsWithdrawn) {
  future<int> pending = start_and_cancel([] { return true; });
  loop.run_until_idle();
  EXPECT_TRUE(pending.is_cancelled());
}

TEST_F(FromCallback, CancelledKeepsAResultThatCameDuringTheCancelFunction) {
  future<int> pending = start_and_cancel([this] { return callback->set_value(7); });
  EXPECT_EQ(loop.block_on(std::move(pending)), 7);
}

TEST_F(FromCallback, CancelledTakesADroppedPromiseForTheCancellation) {
  future<int> pending = start_and_cancel([] { return false; });
  loop.run_until_idle();
  ASSERT_FALSE(pending.is_ready());
  *callback = promise<int>();
  EXPECT_THROW(loop.block_on(std::move(pending)), cancelled_error);
}

TEST_F(FromCallback, DoesNotCancelACallThatHasEndedMeanwhile) {
  future<int> pending = start_and_cancel([] {});
  callback->set_value(7);
  EXPECT_EQ(loop.block_on(std::move(pending)), 7);
  EXPECT_EQ(cancels, 0);
}

TEST_F(FromCallback, ReportsACancelFunctionThatThrowsAndWaitsOn) {
  future<int> pending = start_and_cancel([] { throw std::runtime_error("cannot cancel"); });
  loop.run_until_idle();
  EXPECT_THAT(take_reported(), ElementsAre(HasSubstr("cannot cancel")));
  callback->set_value(7);
  EXPECT_EQ(loop.block_on(std::move(pending)), 7);
}

TEST_F(FromCallback, WithoutACancelFunctionOutlastsItsTimeout) {
  const auto start = [&](promise<int>& done) {
    loop.schedule_after(1min, [&done] { done.set_value(7); });
  };
  EXPECT_EQ(loop.block_on(with_timeout(from_callback<int>(start), 1s)), 7);
}

TEST_F(FromCallback, ACancellationIsATimeoutUnderWithTimeout) {
  const auto start = [](promise<>& /*done*/) { return [] { return true; }; };
  EXPECT_THROW(loop.block_on(with_timeout(from_callback(start), 1s)), timeout_error);
  EXPECT_EQ(elapsed(), 1s);
}

}  // namespace
}  // namespace weft::testing::from_callback_tests
