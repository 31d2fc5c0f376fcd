// How a ring is made on older kernels, played by a stand-in for liburing's set-up call.

#include <dlfcn.h>
#include <linux/io_uring.h>

#include <cstdlib>
#include <thread>

#include <weft/work_stealing_pool.hpp>

#include "io_support.hpp"

namespace weft::testing::io_tests::rings {
namespace {

struct kernel {
  unsigned unknown_flags = 0;
  unsigned most_entries = 4096;
  unsigned granted_flags = 0;
  unsigned granted_entries = 0;
};

/// Rings that other threads make meet the real kernel.
thread_local kernel* played = nullptr;

}  // namespace

extern "C" int io_uring_queue_init_params(unsigned entries, void* ring, io_uring_params* wanted) {
  if (played != nullptr) {
    if ((wanted->flags & played->unknown_flags) != 0) return -EINVAL;
    if (entries > played->most_entries) return -ENOMEM;
    played->granted_flags = wanted->flags;
    played->granted_entries = entries;
  }
  void* const real = ::dlsym(RTLD_NEXT, "io_uring_queue_init_params");
  return reinterpret_cast<decltype(&io_uring_queue_init_params)>(real)(entries, ring, wanted);
}

class RingSetUp : public ::testing::Test {
 protected:
  void SetUp() override {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no thread changes it.
    if (!kernel_allows_rings() || std::getenv("WEFT_IO_BACKEND") != nullptr) {
      GTEST_SKIP() << "weft has no choice here";
    }
  }

  static kernel ring_on(kernel older) {
    // A new thread, which has no ring left over.
    std::thread([&older] {
      played = &older;
      EXPECT_EQ(current_backend(), backend::io_uring);
    }).join();
    return older;
  }
};

TEST_F(RingSetUp, StepsDownToTheFlagsThatTheKernelKnows) {
  const kernel newest = ring_on({});
  if ((newest.granted_flags & IORING_SETUP_TASKRUN_FLAG) == 0) GTEST_SKIP() << "an old kernel";
  constexpr unsigned since_6_0 = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN;
  EXPECT_NE(ring_on({.unknown_flags = since_6_0}).granted_flags & IORING_SETUP_COOP_TASKRUN, 0U);
  EXPECT_EQ(ring_on({.unknown_flags = ~IORING_SETUP_CQSIZE}).granted_flags, IORING_SETUP_CQSIZE);
}

TEST_F(RingSetUp, TheCallerOfBlockOnMakesTheBestRingForALoneWorker) {
  const auto exchange = []() -> task<std::string> {
    connection pair = co_await connect_on_loopback();
    const std::string text = "text";
    auto both = co_await when_all(read_to_end(pair.server), write_and_close(pair.client, text));
    co_return std::get<0>(both);
  };
  kernel seen;
  played = &seen;
  EXPECT_EQ(work_stealing_pool({.threads = 1}).block_on(exchange()), "text");
  played = nullptr;
  EXPECT_EQ(seen.granted_flags & ~IORING_SETUP_R_DISABLED, ring_on({}).granted_flags);
}

TEST_F(RingSetUp, ShrinksWhenLockedMemoryIsShort) {
  EXPECT_EQ(ring_on({.most_entries = 16}).granted_entries, 16U);
}

}  // namespace weft::testing::io_tests::rings
