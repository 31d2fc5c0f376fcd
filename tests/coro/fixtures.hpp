#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>
#include <thread>

#include <weft/weft.hpp>

#include "support/captured.hpp"
#include "support/sample_tasks.hpp"

namespace weft::testing {

using namespace std::chrono_literals;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using test_body = std::function<task<>()>;

/// Runs `body` under `sync_wait`, on a `test_executor`, on a `thread_pool`, on a `run_loop`, on a
/// `strand`, and on work-stealing pools of one and of three workers. Each of them forks and resumes
/// in its own way.
void on_every_executor(const test_body& body);

/// The same, but for the `test_executor`.
void on_every_real_executor(const test_body& body);

/// A test on a virtual clock. It fails if an error was reported that it has not taken.
class virtual_time : public ::testing::Test {
 protected:
  virtual_time();
  void TearDown() override;

  void run(const test_body& body);
  [[nodiscard]] std::chrono::nanoseconds elapsed() const { return loop.now() - start_; }
  /// What has gone to `on_error`.
  std::vector<std::string> take_reported();

 private:
  captured_errors errors_;
  bool expects_errors_ = false;

 protected:
  test_executor loop;

 private:
  time_point start_;
};

std::stop_token stopped_token();

/// The thread of an executor that has only one.
std::thread::id thread_of(executor& single);

}  // namespace weft::testing
