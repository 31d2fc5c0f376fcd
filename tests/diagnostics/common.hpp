#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <memory>
#include <source_location>
#include <string>
#include <thread>

#include <weft/weft.hpp>

#include "support/captured.hpp"
#include "support/gate.hpp"

// Not in namespace weft, whose functions the dump leaves out.
namespace diagnostics {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using weft::task;
using weft::testing::captured_log;
using weft::testing::gate;

/// The line below the call, as the dump writes it.
inline std::string next_line(std::source_location here = std::source_location::current()) {
  return std::string(here.file_name()) + ':' + std::to_string(here.line() + 1);
}

/// A job that holds a thread of `pool`, deaf to stop requests, from its constructor until
/// `release`.
class stuck_job {
 public:
  explicit stuck_job(weft::executor& pool, const weft::job_options& options = {})
      : done_(pool.submit(
            [this] {
              started_.open();
              released_.wait();
            },
            options)) {
    started_.wait();
  }
  ~stuck_job() { release(); }

  void release() {
    if (!done_.valid()) return;
    released_.open();
    done_.get();
  }

 private:
  gate started_;
  gate released_;
  weft::future<> done_;
};

/// Tests for both kinds of pool. The pool is named "pool", and records timings.
class OnEachPool : public ::testing::TestWithParam<std::string> {
 public:
  static std::unique_ptr<weft::executor> make_pool(int threads) {
    if (GetParam() == "ThreadPool") {
      return std::unique_ptr<weft::executor>(
          new weft::thread_pool({.core_threads = threads, .name = "pool", .record_timings = true}));
    }
    return std::unique_ptr<weft::executor>(new weft::work_stealing_pool(
        {.threads = threads, .name = "pool", .stall_threshold = 0s, .record_timings = true}));
  }
};

#define INSTANTIATE_ON_EACH_POOL(suite)                                              \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values("WorkStealing", "ThreadPool"), \
                           [](const auto& test) { return test.param; })

/// The first dump that holds `text`. Nothing announces that a task has begun to wait.
inline std::string dump_with(const weft::executor& pool, const std::string& text) {
  for (;; std::this_thread::yield()) {
    std::string dump = dump_tasks(pool);
    if (dump.find(text) != std::string::npos) return dump;
  }
}

}  // namespace diagnostics
