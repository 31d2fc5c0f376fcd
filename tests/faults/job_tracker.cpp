#include "faults/job_tracker.hpp"

#include <gtest/gtest.h>

namespace weft::testing {
namespace {

task<> mark_after(task<> work, job_tracker::marker mark) {
  co_await work;
  mark();
}

}  // namespace

void job_tracker::complete(executor& target, task<> work) {
  expect_run_or_error([&](marker mark) {
    return target.spawn(mark_after(std::move(work), std::move(mark)));
  }).wait();
}

std::vector<std::exception_ptr> job_tracker::settle() {
  std::vector<std::exception_ptr> errors;
  for (std::size_t i = 0; i < count_; ++i) {
    SCOPED_TRACE(::testing::Message() << "job " << i);
    entry& job = entries_[i];
    EXPECT_TRUE(job.freed);
    if (!job.result.is_ready()) {
      EXPECT_FALSE(job.result.valid()) << "it was accepted and never ended";
      EXPECT_EQ(job.runs, 0) << "it was refused and ran";
      continue;
    }
    try {
      job.result.get();
      EXPECT_EQ(job.runs, 1);
    } catch (...) {
      EXPECT_FALSE(job.must_run) << "it was accepted and lost";
      EXPECT_EQ(job.runs, 0) << "it ran, and its future holds an error";
      errors.push_back(std::current_exception());
    }
  }
  return errors;
}

}  // namespace weft::testing
