// Lost wake-ups and late touches that show only once in many thousands of rounds.

#include "fixtures.hpp"

namespace weft::testing::pools::endurance_tests {
namespace {

// Release builds play every round, and the others a twentieth.
#if !defined(NDEBUG) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool slow_build = true;
#elif defined(__clang__)
constexpr bool slow_build = __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
constexpr bool slow_build = false;
#endif

/// The rounds are split over this many tests a pool, to keep each far from its timeout.
constexpr int slices = 10;

constexpr int share_of(int rounds) { return rounds / slices / (slow_build ? 20 : 1); }

using Endurance = on_both_pools;
INSTANTIATE_TEST_SUITE_P(ThreadPool, Endurance,
                         ::testing::ValuesIn(std::vector(slices, pool_kind::thread_pool)));
INSTANTIATE_TEST_SUITE_P(WorkStealing, Endurance,
                         ::testing::ValuesIn(std::vector(slices, pool_kind::work_stealing)));

task<> leaf() { co_return; }

task<> fork_two(std::shared_ptr<int> /*witness*/) { co_await when_all(leaf(), leaf()); }

TEST_P(Endurance, CreatingUsingAndDestroyingNeverHangs) {
  const auto witness = std::make_shared<int>();
  for (int round = 0; round < share_of(20'000); ++round) {
    std::unique_ptr<executor> pool = make_pool(2);
    for (int i = 0; i < round % 4; ++i) pool->spawn(fork_two(witness));
    pool.reset();
    ASSERT_EQ(witness.use_count(), 1);
  }
}

task<int> echo_on(executor& pool, int value) {
  co_await pool.schedule();
  co_return value;
}

TEST_P(Endurance, SyncWaitIsNeverTouchedAfterItHasReturned) {
  const auto pool = make_pool(1);
  for (int round = 0; round < share_of(200'000); ++round) {
    ASSERT_EQ(sync_wait(echo_on(*pool, round)), round);
  }
}

}  // namespace
}  // namespace weft::testing::pools::endurance_tests
