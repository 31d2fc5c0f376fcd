#pragma once

#include <sys/wait.h>

#include <cerrno>
#include <string>
#include <utility>

#include "io_support.hpp"

namespace weft::testing::io_tests {

/// Neither running nor a zombie.
inline bool has_no_child() {
  siginfo_t found{};
  return ::waitid(P_ALL, 0, &found, WEXITED | WNOHANG | WNOWAIT) < 0 && errno == ECHILD;
}

/// An `IO_TEST` that must leave no child behind either.
#define CHILD_TEST(suite, name)  \
  task<> suite##_##name();       \
  TEST(suite, name) {            \
    run_test(suite##_##name);    \
    EXPECT_TRUE(has_no_child()); \
  }                              \
  task<> suite##_##name()

inline command shell(std::string script) { return {"sh", "-c", std::move(script)}; }

inline task<std::string> output_of(command program) {
  process_result result = co_await process::run(std::move(program));
  EXPECT_TRUE(result.status.success()) << result.status.to_string() << ": " << result.error;
  co_return std::move(result.output);
}

/// Starts a program with pipes for its input and output, and waits for its first byte.
inline task<process> start_until_ready(command program) {
  process child =
      co_await process::start(std::move(program), {.input = stdio::pipe, .output = stdio::pipe});
  co_await read_text(child.output(), 1);
  co_return child;
}

}  // namespace weft::testing::io_tests
