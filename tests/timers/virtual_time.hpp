#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <vector>

#include <weft/weft.hpp>

#include "support/captured.hpp"

namespace weft::testing::timers {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

/// A `test_executor`, and a record of when things happened on it.
class VirtualTime : public ::testing::Test {
 public:
  [[nodiscard]] std::chrono::nanoseconds elapsed() const { return clock.now() - start; }

  /// Adds the present moment, in milliseconds, to `marks`.
  void mark() { marks.push_back(elapsed() / 1ms); }
  auto marker() {
    return [this] { mark(); };
  }
  task<> mark_after(any_duration delay) {
    co_await sleep_for(delay);
    mark();
  }

  std::vector<std::int64_t> marks;
  captured_errors errors;
  test_executor clock{{.on_error = errors.handler()}};
  time_point start = clock.now();
};

}  // namespace weft::testing::timers
