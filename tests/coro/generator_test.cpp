#include <memory>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "generator_fixtures.hpp"

namespace weft::testing::generator_tests {
namespace {

using Generator = virtual_time;

generator<int> note_steps(std::vector<int>& steps) {
  for (int i = 0; i < 2; ++i) {
    steps.push_back(i);
    co_yield i;
  }
  steps.push_back(-1);
}

TEST_F(Generator, RunsOnlyAsFarAsItIsAsked) {
  run([]() -> task<> {
    std::vector<int> steps;
    generator<int> numbers = note_steps(steps);
    co_await yield();
    EXPECT_THAT(steps, IsEmpty());
    std::optional<int> number = co_await numbers.next();
    co_await yield();
    EXPECT_EQ(number, 0);
    EXPECT_THAT(steps, ElementsAre(0));
    const std::vector<int> rest = co_await collect(numbers);
    EXPECT_THAT(rest, ElementsAre(1));
    number = co_await numbers.next();
    EXPECT_EQ(number, std::nullopt);
    EXPECT_THAT(steps, ElementsAre(0, 1, -1));
  });
}

generator<int> wait_in_every_way() {
  co_await sleep_for(1us);
  co_yield 1;
  const auto [left, right] = co_await when_all(fib(3), give_after(1us, 0));
  co_yield static_cast<int>(left) + right;
  co_await yield();
  const int timed = co_await with_timeout(give_after(1us, 3), 1h);
  co_yield timed;
}

TEST(GeneratorOnEveryExecutor, AwaitsWhateverATaskCan) {
  on_every_executor([]() -> task<> {
    generator<int> numbers = wait_in_every_way();
    const std::vector<int> all = co_await collect(numbers);
    EXPECT_THAT(all, ElementsAre(1, 2, 3));
  });
}

generator<std::string> yield_in_every_way() {
  std::string kept(40, 'k');
  co_yield kept;
  co_yield kept;
  co_yield "converted";
  co_yield std::move(kept);
}

generator<std::unique_ptr<int>> one_pointer() { co_yield std::make_unique<int>(7); }

TEST_F(Generator, MovesAValueAsItIsYieldedAndNotAsItIsTaken) {
  auto shared = std::make_unique<int>(7);
  const auto give = [&]() -> generator<std::unique_ptr<int>> {
    co_await sleep_for(2s);
    co_yield std::move(shared);
  };
  run_scope(loop, [&](scope& children) -> task<> {
    generator<std::unique_ptr<int>> source = give();
    static_cast<void>(co_await select(source.next(children), sleep_for(1s)));
    co_await sleep_for(2s);
    EXPECT_EQ(std::exchange(shared, std::make_unique<int>(8)), nullptr);
    const std::vector<std::unique_ptr<int>> all = co_await collect(source);
    EXPECT_THAT(all, ElementsAre(::testing::Pointee(7)));
  });
}

TEST_F(Generator, CopiesANamedValueAndMovesAnyOther) {
  run([]() -> task<> {
    generator<std::string> texts = yield_in_every_way();
    const std::vector<std::string> all = co_await collect(texts);
    const std::string kept(40, 'k');
    EXPECT_THAT(all, ElementsAre(kept, kept, "converted", kept));
    generator<std::unique_ptr<int>> pointers = one_pointer();
    const std::optional<std::unique_ptr<int>> pointer = co_await pointers.next();
    EXPECT_EQ(**pointer, 7);
  });
}

struct brittle {
  brittle(int value, int& good_moves) : value(value), good_moves(&good_moves) {}
  // NOLINTNEXTLINE(performance-noexcept-move-constructor)
  brittle(brittle&& other) : value(other.value), good_moves(other.good_moves) {
    if ((*good_moves)-- == 0) throw std::runtime_error("broke");
  }
  int value;
  int* good_moves;
};

generator<brittle> brittle_values(int& good_moves) {
  co_yield brittle(1, good_moves);
  co_yield brittle(2, good_moves);
}

TEST_F(Generator, KeepsAValueWhoseMoveThrew) {
  run([]() -> task<> {
    int good_moves = 1;  // That of the `co_yield`.
    generator<brittle> values = brittle_values(good_moves);
    const std::string first = co_await outcome_of(values.next());
    EXPECT_EQ(first, "broke");
    const std::optional<brittle> again = co_await values.next();
    EXPECT_EQ(again->value, 1);
  });
}

TEST(GeneratorOnEveryExecutor, ThrowsItsErrorOnceAndThenEnds) {
  on_every_executor([]() -> task<> {
    generator<int> numbers = count_then_fail(1, 1us);
    std::optional<int> number = co_await numbers.next();
    EXPECT_EQ(number, 0);
    const std::string failed = co_await outcome_of(numbers.next());
    EXPECT_EQ(failed, "source failed");
    number = co_await numbers.next();
    EXPECT_EQ(number, std::nullopt);
  });
}

TEST_F(Generator, ThatATimeoutEndedDoesNotPassForComplete) {
  run([]() -> task<> {
    const tracker held = make_tracker();
    generator<int> numbers = count_slowly(3, 1h, held);
    const std::string cut = co_await outcome_of(with_timeout(numbers.next(), 1s));
    EXPECT_EQ(cut, "timed out");
    EXPECT_EQ(held.use_count(), 1);
    const std::string later = co_await outcome_of(numbers.next());
    EXPECT_THAT(later, HasSubstr("use next(scope)"));
  });
}

TEST_F(Generator, IsLeftAloneByAConsumerThatWasCancelledBefore) {
  run([]() -> task<> {
    generator<int> numbers = count_to(2);
    const std::string stopped =
        co_await outcome_of(with_stop_token(numbers.next(), stopped_token()));
    EXPECT_EQ(stopped, "cancelled");
    const std::vector<int> all = co_await collect(numbers);
    EXPECT_THAT(all, ElementsAre(0, 1));
  });
}

TEST_F(Generator, IsFreedAtOnceWhereverItStands) {
  run([]() -> task<> {
    const tracker held = make_tracker();
    for (int steps = 0; steps < 4; ++steps) {
      generator<int> numbers = count_slowly(2, 1s, held);
      for (int i = 0; i < steps; ++i) co_await numbers.next();
      EXPECT_EQ(held.use_count(), steps < 3 ? 2 : 1);
      numbers = generator<int>();
      EXPECT_EQ(held.use_count(), 1);
    }
  });
}

generator<int> endless() {
  for (;;) co_yield 0;
}

task<> drain_for_ever(generator<int> numbers, event& has_begun) {
  has_begun.set();
  for (;;) co_await numbers.next();
}

TEST(GeneratorOnEveryExecutor, ThatIsAlwaysReadyTakesTurnsAndCanBeCancelled) {
  on_every_executor([]() -> task<> {
    // The second has ended, and so has no body to run.
    for (const bool has_ended : {false, true}) {
      generator<int> numbers;
      numbers = has_ended ? count_to(0) : endless();
      event has_begun;
      const auto [drained, rival] =
          co_await when_any(drain_for_ever(std::move(numbers), has_begun), has_begun.wait());
      EXPECT_TRUE(rival.has_value());
    }
  });
}

generator<std::thread::id> visit(executor& pool) {
  co_await pool.schedule();
  co_yield std::this_thread::get_id();
  co_yield std::this_thread::get_id();
  co_await pool.schedule();
  throw std::runtime_error("away");
}

TEST(GeneratorOnEveryExecutor, StaysOnAnotherExecutorUntilItYields) {
  thread_pool pool({.core_threads = 1});
  const std::thread::id there = thread_of(pool);
  on_every_executor([&]() -> task<> {
    generator<std::thread::id> places = visit(pool);
    std::optional<std::thread::id> place = co_await places.next();
    EXPECT_EQ(place, there);
    EXPECT_NE(std::this_thread::get_id(), there);
    place = co_await places.next();
    EXPECT_NE(place, there);
    const std::string failed = co_await outcome_of(places.next());
    EXPECT_EQ(failed, "away");
    EXPECT_NE(std::this_thread::get_id(), there);
  });
}

TEST(GeneratorBetweenSteps, HoldsNoExecutor) {
  generator<std::thread::id> places;
  {
    thread_pool pool({.core_threads = 1});
    places = visit(pool);
    EXPECT_EQ(sync_wait(places.next()), thread_of(pool));
  }
  EXPECT_EQ(sync_wait(places.next()), std::this_thread::get_id());
}

TEST_F(Generator, RefusesASecondConsumerAndServesTheFirst) {
  run([]() -> task<> {
    generator<int> numbers = count_slowly(2, 1s);
    const auto [first, second] = co_await when_all(numbers.next(), outcome_of(numbers.next()));
    EXPECT_EQ(first, 0);
    EXPECT_THAT(second, HasSubstr("awaited already"));
  });
}

TEST_F(Generator, GoesOnAfterAMoveAndRefusesWhatIsLeft) {
  run([]() -> task<> {
    generator<int> numbers = count_to(2);
    co_await numbers.next();
    generator<int> moved = std::move(numbers);
    // NOLINTBEGIN(bugprone-use-after-move)
    EXPECT_FALSE(numbers.valid());
    const std::string refused = co_await outcome_of(numbers.next());
    // NOLINTEND(bugprone-use-after-move)
    EXPECT_THAT(refused, HasSubstr("moved from"));
    const std::vector<int> rest = co_await collect(moved);
    EXPECT_THAT(rest, ElementsAre(1));
  });
}

void destroy_under_consumer() {
  test_executor loop;
  generator<int> numbers = count_slowly(1, 1s);
  loop.spawn(numbers.next());
  loop.run_until_idle();
}

TEST(GeneratorDeathTest, SaysWhenItIsDestroyedUnderItsConsumer) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(destroy_under_consumer(), "Let it outlive that task");
}

generator<int> producer(event& go) {
  co_await go.wait();
  co_yield 1;
}

task<> consumer(event& go) {
  generator<int> numbers = producer(go);
  co_await numbers.next();
}

TEST_F(Generator, ShowsInTheDumpWithItsConsumer) {
  event go;
  future<> job = loop.spawn(consumer(go));
  loop.run_until_idle();
  EXPECT_THAT(dump_tasks(loop), ::testing::ContainsRegex(
                                    "producer waits for event[^\n]*\n *awaited by [^\n]*consumer"));
  go.set();
  loop.block_on(job);
}

TEST_F(Generator, FeedsForEachNoFasterThanItsCallsStart) {
  run([]() -> task<> {
    std::vector<int> steps;
    const auto call = [&](int number) -> task<> {
      co_await sleep_for(1s);
      EXPECT_EQ(steps.back(), number);
    };
    co_await for_each(note_steps(steps), 1, call);
    EXPECT_THAT(steps, ElementsAre(0, 1, -1));
  });
}

TEST_F(Generator, ThatFailsCancelsTheCallsOfForEach) {
  run([]() -> task<> {
    const auto call = [](int) { return wait_for_ever(); };
    const std::string ended = co_await outcome_of(for_each(count_then_fail(2, 1s), 3, call));
    EXPECT_EQ(ended, "source failed");
  });
}

TEST_F(Generator, ThatForEachBorrowedKeepsWhatNoCallGot) {
  run([]() -> task<> {
    generator<int> numbers = count_to(4);
    const auto call = [](int number) { return fail_after(1s * number, "call failed"); };
    const std::string ended = co_await outcome_of(for_each(numbers, 1, call));
    EXPECT_EQ(ended, "call failed");
    const std::vector<int> rest = co_await collect(numbers);
    EXPECT_THAT(rest, ElementsAre(1, 2, 3));
  });
}

using GeneratorInAScope = virtual_time;

TEST_F(GeneratorInAScope, LosesNoValueWhenItsArmLoses) {
  std::string seen;
  run_scope(loop, [&](scope& children) -> task<> {
    generator<int> numbers = count_slowly(2, 25s);
    for (;;) {
      const auto chosen = co_await select(numbers.next(children), sleep_for(10s));
      if (chosen.index() == 0 && !std::get<0>(chosen).has_value()) break;
      seen += chosen.index() == 0 ? std::to_string(*std::get<0>(chosen)) : ".";
    }
  });
  EXPECT_EQ(seen, "..0..1");
  EXPECT_EQ(elapsed(), 50s);
}

TEST_F(GeneratorInAScope, SurvivesTimeoutsAndGivesAPlainNextItsValue) {
  run_scope(loop, [](scope& children) -> task<> {
    generator<int> numbers = count_slowly(2, 10s);
    std::string cut = co_await outcome_of(with_timeout(numbers.next(children), 1s));
    EXPECT_EQ(cut, "timed out");
    generator<int> moved = std::move(numbers);
    cut = co_await outcome_of(with_timeout(moved.next(), 1s));
    EXPECT_EQ(cut, "timed out");
    const std::vector<int> all = co_await collect(moved);
    EXPECT_THAT(all, ElementsAre(0, 1));
  });
  EXPECT_EQ(elapsed(), 20s);
}

TEST_F(GeneratorInAScope, DoesNotStartForAnArmThatIsOff) {
  std::vector<int> steps;
  run_scope(loop, [&](scope& children) -> task<> {
    generator<int> numbers = note_steps(steps);
    co_await select(only_if(false, numbers.next(children)), sleep_for(1s));
  });
  EXPECT_THAT(steps, IsEmpty());
}

TEST_F(GeneratorInAScope, KeepsItsErrorForTheConsumerAndSparesTheScope) {
  run_scope(loop, [](scope& children) -> task<> {
    generator<int> numbers = count_then_fail(0, 2s);
    co_await select(numbers.next(children), sleep_for(1s));
    co_await sleep_for(5s);
    const std::string failed = co_await outcome_of(select(numbers.next(children)));
    EXPECT_EQ(failed, "source failed");
  });
}

TEST_F(GeneratorInAScope, ReportsAnErrorThatNobodyTook) {
  run_scope(loop, [](scope& children) -> task<> {
    generator<int> numbers = count_then_fail(0, 2s);
    co_await select(numbers.next(children), sleep_for(1s));
    co_await sleep_for(5s);
  });
  EXPECT_THAT(take_reported(), ElementsAre("source failed"));
}

TEST_F(GeneratorInAScope, PrintsSuchAnErrorWhereThereIsNoExecutor) {
  generator<int> numbers = count_then_fail(0, 2s);
  run_scope(loop, [&](scope& children) -> task<> {
    co_await select(numbers.next(children), sleep_for(1s));
  });
  ::testing::internal::CaptureStderr();
  numbers = generator<int>();
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr("source failed"));
}

generator<int> stuck_in_children(tracker held, event& is_stuck) {
  is_stuck.set();
  co_await when_all(wait_for_ever(held), wait_for_ever(held));
  co_yield 0;
}

TEST(GeneratorOnEveryExecutor, ThatIsDroppedDuringAStepEndsBeforeItsScope) {
  on_every_executor([]() -> task<> {
    const tracker held = make_tracker();
    event is_stuck;
    const auto body = [&](scope& children) -> task<> {
      generator<int> numbers = stuck_in_children(held, is_stuck);
      co_await select(numbers.next(children), is_stuck.wait());
    };
    co_await with_scope(body);
    EXPECT_EQ(held.use_count(), 1);
  });
}

TEST_F(GeneratorInAScope, ShowsInTheDumpBesideItsConsumer) {
  event go;
  future<> job = loop.spawn(with_scope([&go](scope& children) -> task<> {
    generator<int> numbers = producer(go);
    co_await numbers.next(children);
  }));
  loop.run_until_idle();
  EXPECT_THAT(dump_tasks(loop), HasSubstr("producer waits for event"));
  EXPECT_THAT(dump_tasks(loop), HasSubstr("waits for generator"));
  go.set();
  loop.block_on(job);
}

constexpr task_local<int> request;

generator<int> read_request() {
  for (;;) {
    co_await yield();
    const int* const value = request.get();
    co_yield value != nullptr ? *value : 0;
  }
}

TEST(GeneratorOnEveryExecutor, SeesTheTaskLocalsOfWhoeverStartsEachStep) {
  on_every_executor([]() -> task<> {
    const auto body = [](scope& children) -> task<> {
      generator<int> values = read_request();
      std::optional<int> seen = co_await request.with(1, values.next());
      EXPECT_EQ(seen, 1);
      seen = co_await request.with(2, values.next(children));
      EXPECT_EQ(seen, 2);
      seen = co_await values.next();
      EXPECT_EQ(seen, 0);
    };
    co_await with_scope(body);
  });
}

TEST(GeneratorOnEveryExecutor, GivesEachValueOnceHoweverItIsAsked) {
  on_every_executor([]() -> task<> {
    const auto body = [](scope& children) -> task<> {
      std::minstd_rand random(15);
      generator<int> numbers = count_slowly(200, 2us);
      for (int expected = 0; expected < 200;) {
        const std::chrono::microseconds patience(random() % 4);
        std::optional<int> number;
        if (random() % 4 == 0) {
          number = co_await numbers.next();
        } else if (random() % 2 == 0) {
          const auto chosen = co_await select(numbers.next(children), sleep_for(patience));
          if (chosen.index() == 0) number = std::get<0>(chosen);
        } else {
          const auto [won, slept] = co_await when_any(numbers.next(children), sleep_for(patience));
          if (won.has_value()) number = *won;
        }
        if (number.has_value()) {
          EXPECT_EQ(*number, expected++);
        }
      }
    };
    co_await with_scope(body);
  });
}

}  // namespace
}  // namespace weft::testing::generator_tests
