#include "executor/registry.hpp"

#include <thread>

#include "diagnostics/common.hpp"
#include "executor/executor_core.hpp"
#include "support/thread_watch.hpp"

namespace diagnostics::registry_tests {
namespace {

TEST(Registry, ASlowVisitHoldsUpOnlyTheEndOfItsOwnExecutor) {
  auto visited = std::make_unique<weft::test_executor>();
  const weft::testing::thread_watch threads;
  std::jthread destroyer;
  int visits = 0;
  weft::detail::registry::for_each([&](weft::detail::executor_core& core) {
    if (core.name() != "test") return;
    ++visits;
    std::thread([] { weft::sync_wait(weft::yield()); }).join();
    destroyer = std::jthread([&] { visited.reset(); });
    EXPECT_EQ(threads.wait_until_blocked().size(), 1U);
    EXPECT_EQ(core.name(), "test");
  });
  EXPECT_EQ(visits, 1);
}

}  // namespace
}  // namespace diagnostics::registry_tests
