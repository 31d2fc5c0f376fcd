#pragma once

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <weft/asio.hpp>
#include <weft/io.hpp>

#include "support/captured.hpp"

namespace weft::testing::asio_tests {

namespace asio = boost::asio;
using boost::system::error_code;
using namespace std::chrono_literals;

/// An `io_context` with threads that run it until `stop`.
class running_context {
 public:
  explicit running_context(int threads = 1) {
    for (int count = 0; count < threads; ++count) threads_.emplace_back([this] { context.run(); });
  }
  running_context(const running_context&) = delete;
  running_context& operator=(const running_context&) = delete;
  ~running_context() { stop(); }

  void stop() {
    context.stop();
    threads_.clear();
  }

  asio::io_context context;

 private:
  asio::executor_work_guard<asio::io_context::executor_type> work_{context.get_executor()};
  std::vector<std::jthread> threads_;
};

/// The `Error` that `body` throws, or nothing if it ends well.
template <class Error, class T>
task<std::optional<Error>> caught(task<T> body) {
  try {
    co_await body;
  } catch (const Error& error) {
    co_return error;
  }
  co_return std::nullopt;
}

template <class Error, class T>
task<bool> throws(task<T> body) {
  const std::optional<Error> error = co_await caught<Error>(std::move(body));
  co_return error.has_value();
}

/// The code that `body` throws, if any.
template <class T>
task<error_code> code_of(task<T> body) {
  const auto error = co_await caught<boost::system::system_error>(std::move(body));
  co_return error.has_value() ? error->code() : error_code();
}

enum class executor_kind : std::uint8_t { work_stealing, thread_pool, strand, test };

/// Runs a coroutine on each kind of executor, and expects nothing to reach `on_error`.
class on_each_executor : public ::testing::TestWithParam<executor_kind> {
 protected:
  template <class Body>
  void run(Body body) {
    captured_errors errors;
    if (GetParam() == executor_kind::test) {
      test_executor loop({.on_error = errors.handler()});
      loop.block_on(body());
    } else if (GetParam() == executor_kind::thread_pool) {
      thread_pool pool({.core_threads = 3, .on_error = errors.handler()});
      pool.spawn(body()).get();
    } else {
      work_stealing_pool pool({.threads = 3, .on_error = errors.handler()});
      strand serial(pool);
      executor& home = GetParam() == executor_kind::strand ? static_cast<executor&>(serial) : pool;
      home.spawn(body()).get();
    }
    EXPECT_THAT(errors.lines(), ::testing::IsEmpty());
  }
};

inline auto each_executor() {
  return ::testing::Values(executor_kind::work_stealing, executor_kind::thread_pool,
                           executor_kind::strand, executor_kind::test);
}

inline std::string name_of_kind(const ::testing::TestParamInfo<executor_kind>& kind) {
  return std::array{"WorkStealing", "ThreadPool", "Strand", "TestExecutor"}.at(kind.index);
}

}  // namespace weft::testing::asio_tests
