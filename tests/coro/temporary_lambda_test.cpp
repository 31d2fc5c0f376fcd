// weft keeps a callable alive until its task has ended. The forms that g++ 12 would corrupt are in
// tests/compile_fail; here they run on the compilers that accept them.

#include <array>
#include <optional>

#include "fixtures.hpp"

namespace weft::testing::temporary_lambda_tests {
namespace {

class TemporaryLambda : public virtual_time {
 protected:
  /// A coroutine lambda that owns a heap string, suspends twice and reads it.
  template <class... Parameters>
  auto reader() {
    return [this, text = *held_, held = held_](Parameters...) -> task<int> {
      co_await yield();
      co_await sleep_for(1ms);
      intact_reads_ += static_cast<int>(text == *held_);
      co_return 1;
    };
  }

  /// Also that every lambda was destroyed, and only once.
  void expect_intact_reads(int count) {
    EXPECT_EQ(intact_reads_, count);
    EXPECT_EQ(held_.use_count(), 1);
  }

  std::array<int, 2> pair{};

 private:
  tracker held_ = make_tracker();
  int intact_reads_ = 0;
};

TEST_F(TemporaryLambda, IsKeptByExecuteAndSubmit) {
  loop.execute(reader());
  loop.submit(reader());
  loop.submit(reader<std::stop_token>());
  loop.advance(1s);
  expect_intact_reads(3);
}

TEST_F(TemporaryLambda, IsKeptByDelayedAndPeriodicJobs) {
  loop.schedule_after(1s, reader());
  loop.schedule_at(loop.now() + 1s, reader());
  loop.schedule_at_fixed_rate(0s, 2s, reader());
  loop.schedule_with_fixed_delay(0s, 2s, reader());
  loop.advance(3s);
  loop.shutdown();
  expect_intact_reads(6);
}

TEST_F(TemporaryLambda, IsKeptByACallWhoseResultIsAwaitedLater) {
  run([this]() -> task<> {
    auto job = loop.run(reader<int>(), 0);
    auto scoped = with_scope(reader<scope&>());
    auto each = for_each(pair, 2, reader<int>());
    auto indices = parallel_for(0, 2, reader<int>());
    auto elements = parallel_for(pair, reader<int>());
    auto index_sum = parallel_reduce(0, 2, 0, reader<int>(), std::plus());
    auto element_sum = parallel_reduce(pair, 0, reader<int>(), std::plus());
    co_await job;
    co_await when_all(scoped, each, indices, elements, index_sum, element_sum);
  });
  expect_intact_reads(12);
}

TEST_F(TemporaryLambda, IsKeptByAScopeAfterItsBodyHasEnded) {
  loop.block_on(with_scope([this](scope& children) -> task<> {
    children.spawn(reader());
    children.spawn(reader<int>(), 0);
    children.spawn(loop.run(reader()));
    co_return;
  }));
  expect_intact_reads(3);
}

TEST_F(TemporaryLambda, ArgumentsAreKeptForParametersThatAreReferences) {
  const auto read = [](const std::string& text) -> task<std::string> {
    co_await yield();
    co_await sleep_for(1ms);
    co_return text;
  };
  // Where g++ 12 knows the length of a string that is moved, it may warn of an overflow in error.
  const std::string original(100, 'x');
  run([&]() -> task<> {
    const std::string text = co_await loop.run(read, std::string(original));
    EXPECT_EQ(text, original);
  });
}

#if defined(__clang__) || __GNUC__ >= 13
TEST_F(TemporaryLambda, IsKeptByACallThatIsAwaitedInPlace) {
  run([this]() -> task<> {
    co_await loop.run(reader());
    co_await loop.submit(reader());
    co_await loop.schedule_after(1s, reader());
    co_await with_scope(reader<scope&>());
    co_await for_each(pair, 2, reader<int>());
    co_await parallel_for(0, 2, reader<int>());
    co_await parallel_reduce(0, 2, 0, reader<int>(), std::plus());
  });
  expect_intact_reads(10);
}
#endif

}  // namespace
}  // namespace weft::testing::temporary_lambda_tests
