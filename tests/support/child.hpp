#pragma once

#include <functional>
#include <string>

namespace weft::testing {

/// Runs `body` in a new process of this test, and expects it to exit with `status` and with
/// standard error matching `output`. If `body` returns, the status says whether a check failed.
void expect_in_child(const std::function<void()>& body, int status = 0,
                     const std::string& output = "");

/// Forks once the other threads sleep. Gives the wait status of a child that runs `body` and then
/// exits with zero.
int status_of_fork(const std::function<void()>& body);

}  // namespace weft::testing
