#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <memory>

#include <weft/detail/handler_queue.hpp>
#include <weft/weft.hpp>

#include "faults/interposed.hpp"
#include "support/captured.hpp"

namespace weft::testing::handler_queue_tests {
namespace {

TEST(AsioHandler, IsRefusedByAPoolThatCanStartNoThreadAtAll) {
  const captured_log log;
  thread_pool pool({.core_threads = 1});
  const auto queue = std::make_shared<detail::handler_queue>(pool);
  detail::work handler{nullptr, [](detail::work&) noexcept { ADD_FAILURE(); }};
  interposed::thread_starts.begin(0, fault_injector::for_good);
  const bool is_posted = queue->post(handler);
  EXPECT_TRUE(interposed::thread_starts.end());
  EXPECT_FALSE(is_posted);
  EXPECT_THAT(log.lines().back(), ::testing::HasSubstr("has no thread, and drops an Asio handler"));
  pool.shutdown();
  EXPECT_TRUE(pool.await_termination(std::chrono::hours(1)));
}

}  // namespace
}  // namespace weft::testing::handler_queue_tests
