#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <memory>

#include <weft/weft.hpp>

#include "support/captured.hpp"
#include "support/gate.hpp"
#include "support/sample_tasks.hpp"

namespace weft::testing::strands {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// A test on each kind of pool. The parameter says whether it steals work.
class on_both_bases : public ::testing::TestWithParam<bool> {
 protected:
  std::unique_ptr<executor> make_base(int threads) {
    if (GetParam()) {
      return std::make_unique<work_stealing_pool>(work_stealing_pool_options{
          .threads = threads, .name = "base", .on_error = errors.handler()});
    }
    return std::make_unique<thread_pool>(
        thread_pool_options{.core_threads = threads, .name = "base", .on_error = errors.handler()});
  }

  captured_errors errors;
};

/// Keeps `serial` busy until it is asked to stop.
inline future<> hold_until_stopped(executor& serial) {
  gate started;
  future<> held = serial.submit([&started](const std::stop_token& stop) {
    started.open();
    gate().wait(stop);
  });
  started.wait();
  return held;
}

}  // namespace weft::testing::strands
