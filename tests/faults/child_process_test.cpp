// Whichever allocation or thread fails, no child process and no descriptor is left behind.

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cerrno>
#include <chrono>
#include <cstdint>
#include <new>
#include <system_error>

#include <weft/io.hpp>

#include "faults/heap.hpp"
#include "faults/interposed.hpp"
#include "support/process.hpp"

namespace weft::testing::child_process_tests {
namespace {

task<> run_terminate_and_abandon() {
  const io::command cat = io::command("cat").clear_env().set_process_group(true).set_directory("/");
  const io::process_result echoed = co_await io::process::run(cat, {.input = "text"});
  EXPECT_TRUE(echoed.output == "text");
  try {
    co_await io::process::run(io::command("yes").clear_env(), {.max_output = 1});
  } catch (const std::system_error& error) {
    if (error.code() != io::errc::limit_exceeded) throw;
  }
  io::process child = co_await io::process::start(cat, {.input = io::stdio::pipe});
  co_await child.terminate();
  child = co_await io::process::start(cat, {.input = io::stdio::pipe});
}

void finish_background_reaping() {
  detail::blocking_pool()->shutdown();
  EXPECT_TRUE(detail::blocking_pool()->await_termination(std::chrono::hours(1)));
  detail::release_blocking_pool();
}

/// False if the run was refused nothing.
bool run_short_of(fault_injector& resource, std::int64_t granted, std::int64_t refused) {
  SCOPED_TRACE(::testing::Message() << "refusing " << refused << " after " << granted);
  const int descriptors = descriptor_count();
  bool failed = false;
  resource.begin(granted, refused);
  try {
    work_stealing_pool pool({.threads = 1, .on_error = [](const std::exception_ptr&) {}});
    pool.spawn(run_terminate_and_abandon()).get();
  } catch (const std::bad_alloc&) {
    failed = true;
  } catch (const std::system_error& error) {
    failed = error.code().value() == ENOMEM || error.code().value() == EAGAIN;
    if (!failed) throw;
  }
  const bool was_short = resource.end();
  finish_background_reaping();
  EXPECT_TRUE(was_short || !failed);
  EXPECT_LT(::waitpid(-1, nullptr, WNOHANG), 0);
  EXPECT_EQ(descriptor_count(), descriptors);
  return was_short;
}

void sweep_children(fault_injector& resource) {
  for (const std::int64_t refused : {std::int64_t{1}, fault_injector::for_good}) {
    std::int64_t granted = 0;
    while (run_short_of(resource, granted, refused) && !::testing::Test::HasFailure()) ++granted;
    EXPECT_GT(granted, 0);
  }
}

TEST(ChildProcesses, AnyAllocationMayFail) {
  if (!heap::is_watched()) GTEST_SKIP() << "the sanitizer keeps operator new to itself";
  sweep_children(heap::allocations);
}

TEST(ChildProcesses, AnyThreadStartMayFail) { sweep_children(interposed::thread_starts); }

}  // namespace
}  // namespace weft::testing::child_process_tests
