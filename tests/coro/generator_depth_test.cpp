// Generators nested and looped far beyond what a small stack could hold.

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "generator_fixtures.hpp"

namespace weft::testing::generator_depth_tests {
namespace {

constexpr int depth = 100'000;

void on_small_stacks(const test_body& body) {
  const thread_options small{.stack_size = std::int64_t{256} * 1024};
  work_stealing_pool({.threads = 1, .thread_factory = small}).spawn(body()).get();
  thread_pool({.core_threads = 1, .thread_factory = small}).spawn(body()).get();
}

/// A local that must die before the one above it, which it borrows.
class level {
 public:
  explicit level(int& levels_below_outer) : outer_(levels_below_outer) { ++outer_; }
  level(const level&) = delete;
  level& operator=(const level&) = delete;
  ~level() {
    EXPECT_EQ(below, 0);
    --outer_;
  }

  int below = 0;

 private:
  int& outer_;
};

/// Yields `levels`, and then waits for ever.
generator<int> recurse(int levels, int& outer, event& is_stuck) {
  level here(outer);
  if (levels == 0) {
    co_yield 0;
    is_stuck.set();
    co_await wait_for_ever();
    co_return;
  }
  generator<int> inner = recurse(levels - 1, here.below, is_stuck);
  generator<int> sibling = count_to(2);
  for (;;) {
    const std::optional<int> value = co_await inner.next();
    co_await sibling.next();
    co_yield *value + 1;
  }
}

TEST(GeneratorDepth, NestedBodiesRunAndAreFreedFromTheInnermostOut) {
  on_small_stacks([]() -> task<> {
    int alive = 0;
    event is_stuck;
    generator<int> top = recurse(depth, alive, is_stuck);
    const std::optional<int> value = co_await top.next();
    EXPECT_EQ(value, depth);
    top = generator<int>();
    EXPECT_EQ(alive, 0);
  });
}

TEST(GeneratorDepth, NestedBodiesAreCancelled) {
  on_small_stacks([]() -> task<> {
    int alive = 0;
    event is_stuck;
    generator<int> top = recurse(depth, alive, is_stuck);
    co_await top.next();
    const auto [value, stuck] = co_await when_any(top.next(), is_stuck.wait());
    EXPECT_FALSE(value.has_value());
    EXPECT_EQ(alive, 0);
  });
}

generator<int> pass_on(generator<int> source) {
  for (;;) {
    const std::optional<int> value = co_await source.next();
    if (!value.has_value()) co_return;
    co_yield *value;
  }
}

generator<int> pass_on_from_heap(generator<int> source) {
  const auto held = std::make_unique<generator<int>>(std::move(source));
  for (;;) {
    const std::optional<int> value = co_await held->next();
    if (!value.has_value()) co_return;
    co_yield *value;
  }
}

TEST(GeneratorDepth, APipelineIsFreedUnstartedHalfWayOrAtItsEnd) {
  on_small_stacks([]() -> task<> {
    const tracker held = make_tracker();
    for (const auto stage : {&pass_on, &pass_on_from_heap}) {
      for (int steps = 0; steps < 3; ++steps) {
        generator<int> top = count_slowly(1, 0s, held);
        for (int i = 0; i < depth; ++i) top = stage(std::move(top));
        for (int i = 0; i < steps; ++i) co_await top.next();
        top = generator<int>();
        EXPECT_EQ(held.use_count(), 1);
      }
    }
  });
}

generator<int> borrow_at(int levels, generator<int>& source) {
  generator<int> inner;
  if (levels > 0) inner = borrow_at(levels - 1, source);
  generator<int>& asked = levels > 0 ? inner : source;
  const std::optional<int> value = co_await asked.next();
  co_yield *value;
}

TEST(GeneratorDepth, FreeingADeepBodySparesWhatItBorrowed) {
  generator<int> source = count_to(3);
  generator<int> top = borrow_at(200, source);
  EXPECT_EQ(sync_wait(top.next()), 0);
  top = generator<int>();
  EXPECT_THAT(sync_wait(collect(source)), ElementsAre(1, 2));
}

TEST(GeneratorDepth, ALongLoopIsFlat) {
  on_small_stacks([]() -> task<> {
    generator<int> numbers = pass_on(count_to(depth));
    const std::vector<int> all = co_await collect(numbers);
    EXPECT_EQ(std::ssize(all), depth);
  });
}

}  // namespace
}  // namespace weft::testing::generator_depth_tests
