#include "support/child.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "support/thread_watch.hpp"

namespace weft::testing {
namespace {

[[noreturn]] void run_and_exit(const std::function<void()>& body) {
  body();
  // GoogleTest prints no failure in such a process.
  const ::testing::TestResult& result =
      *::testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int i = 0; i < result.total_part_count(); ++i) {
    std::cerr << result.GetTestPartResult(i) << '\n';
  }
  std::_Exit(result.Failed() ? 1 : 0);
}

}  // namespace

void expect_in_child(const std::function<void()>& body, int status, const std::string& output) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(run_and_exit(body), ::testing::ExitedWithCode(status), output);
}

int status_of_fork(const std::function<void()>& body) {
  // With g++ 12's ASan, a lock that another thread holds inside `malloc` stays locked in the child.
  wait_until_other_threads_sleep();
  const pid_t child = ::fork();
  if (child == 0) {
    body();
    std::_Exit(0);
  }
  int status = -1;
  EXPECT_EQ(::waitpid(child, &status, 0), child);
  return status;
}

}  // namespace weft::testing
