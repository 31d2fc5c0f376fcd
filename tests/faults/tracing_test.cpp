#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <string>

#include <weft/weft.hpp>

#include "faults/heap.hpp"
#include "support/captured.hpp"
#include "support/gate.hpp"

namespace weft::testing::tracing_tests {
namespace {

task<int> wait_for_one(event& set) {
  co_await set.wait();
  co_return 1;
}

TEST(TracingWithoutMemory, CostsEventsButNoWork) {
  if (!heap::is_watched()) GTEST_SKIP() << "the sanitizer keeps operator new to itself";
  const captured_log log;
  bool was_short = true;
  for (std::int64_t granted = 0; was_short; ++granted) {
    event set;
    thread_pool pool({.core_threads = 1});
    gate released;
    pool.execute([&] { released.wait(); });
    future<int> waiter = pool.spawn(wait_for_one(set), {.name = "too long for a short string"});
    pool.execute([&] { set.set(); });
    start_tracing({.events_per_thread = 100});

    heap::allocations.begin(granted, fault_injector::for_good);
    released.open();
    const int result = waiter.get();
    was_short = heap::allocations.end();

    EXPECT_EQ(result, 1);
    save_trace("/dev/null");
    stop_tracing();
  }
  EXPECT_THAT(log.lines(), ::testing::Contains(::testing::HasSubstr("for want of memory")));
}

}  // namespace
}  // namespace weft::testing::tracing_tests
