// The choice of backend. Each case changes its process for good, and so runs in a child.

#include <sys/syscall.h>

#include <array>
#include <cstdlib>
#include <iostream>

#include "io_support.hpp"
#include "support/captured.hpp"

// NOLINTBEGIN(concurrency-mt-unsafe): the environment changes before any thread starts.
namespace weft::testing::io_tests::backends {
namespace {

task<std::string> use_sockets_files_and_timers() {
  const scratch_folder folder;
  connection ends = co_await connect_on_loopback();
  const failure silence = co_await failure_of(with_timeout(read_to_end(ends.server), 1ms));
  co_await write_and_close(ends.client, silence.what);
  const std::string text = co_await read_to_end(ends.server);
  file data = co_await file::open(folder / "a", file_mode::read_write);
  co_await data.write_all_at(0, text);
  const std::string stored = co_await read_to_end(data);
  co_return std::string(to_string(current_backend())) + " works: " + stored;
}

/// Does I/O on two executors, and prints the outcomes and the log.
[[noreturn]] void report_and_exit(const char* variable, const char* value) {
  for (const char* each : {"WEFT_IO_BACKEND", "WEFT_IO_RING_MODE", "WEFT_IO_RING_ENTRIES"}) {
    ::unsetenv(each);
  }
  ::setenv(variable, value, 1);
  const captured_log log;
  try {
    for (int i = 0; i < 2; ++i) std::cerr << sync_wait(use_sockets_files_and_timers()) << "; ";
  } catch (const std::exception& error) {
    std::cerr << error.what() << "; ";
  }
  std::cerr << log.lines().size() << " logged";
  for (const std::string& line : log.lines()) std::cerr << ": " << line;
  std::_Exit(0);
}

struct child_case {
  std::vector<unsigned> denied{};
  unsigned error = EPERM;
  const char* variable = "WEFT_IO_BACKEND";
  const char* value = "";
};

void expect_report(const child_case& setup, const std::string& expected) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto child = [&] {
    for (const unsigned call : setup.denied) deny(call, setup.error);
    report_and_exit(setup.variable, setup.value);
  };
  EXPECT_EXIT(child(), ::testing::ExitedWithCode(0), expected);
}

TEST(Backend, IsIoUringWhereverARingCanBeMade) {
  if (!kernel_allows_rings()) GTEST_SKIP() << "io_uring is forbidden here";
  expect_report({}, "(io_uring works: weft: timed out; ){2}0 logged");
}

TEST(Backend, FallsBackToEpollAndSaysWhyOnce) {
  for (const int error : {EPERM, ENOSYS, ENOMEM, EINVAL}) {
    expect_report({.denied = {SYS_io_uring_setup}, .error = static_cast<unsigned>(error)},
                  "(epoll works: weft: timed out; ){2}1 logged: .*using epoll.*" +
                      std::system_category().message(error));
  }
}

TEST(Backend, FallsBackInASandboxThatAllowsRingsButNotTheirUseNorExactTimeouts) {
  expect_report({.denied = {SYS_io_uring_enter, SYS_epoll_pwait2}},
                "(epoll works: weft: timed out; ){2}1 logged");
}

TEST(Backend, AForcedOneIsUsedOrIsAnError) {
  expect_report({.value = "epoll"}, "(epoll works: weft: timed out; ){2}0 logged");
  expect_report({.denied = {SYS_io_uring_setup}, .value = "io_uring"},
                "WEFT_IO_BACKEND is io_uring, but no ring can be made: Operation not permitted");
}

TEST(Backend, ABadSettingIsNamed) {
  expect_report({.value = "kqueue"}, "WEFT_IO_BACKEND must be io_uring or epoll, but is 'kqueue'");
  expect_report({.variable = "WEFT_IO_RING_MODE", .value = "fast"}, "WEFT_IO_RING_MODE must be");
  expect_report({.variable = "WEFT_IO_RING_ENTRIES", .value = "8x"}, "must be a number from 8");
}

TEST(Backend, CanBeAskedOutsideATask) {
  thread_pool pool({.core_threads = 1});
  EXPECT_EQ(current_backend(), pool.submit(&current_backend).get());
}

}  // namespace
}  // namespace weft::testing::io_tests::backends
// NOLINTEND(concurrency-mt-unsafe)
