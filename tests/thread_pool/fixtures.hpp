#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include <weft/weft.hpp>

#include "support/captured.hpp"
#include "support/gate.hpp"
#include "support/thread_watch.hpp"

namespace weft::testing::pools {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Keeps threads of an executor inside a job each, from construction until `release`.
class busy_threads {
 public:
  explicit busy_threads(executor& pool, int count = 1);
  busy_threads(const busy_threads&) = delete;
  busy_threads& operator=(const busy_threads&) = delete;
  ~busy_threads() { release(); }

  /// Returns once those jobs have ended.
  void release();

 private:
  gate released_;
  std::vector<future<>> jobs_;
};

/// Runs a test on a `thread_pool` and on a `work_stealing_pool`.
enum class pool_kind : std::uint8_t { thread_pool, work_stealing };
std::ostream& operator<<(std::ostream& out, pool_kind kind);

class on_both_pools : public ::testing::TestWithParam<pool_kind> {
 protected:
  /// With an unbounded queue. Its unseen errors go to `errors`.
  std::unique_ptr<executor> make_pool(int threads, const std::string& name = "tested",
                                      const thread_factory& factory = {});

  thread_watch watch;
  captured_errors errors;
};

inline auto both_pools() {
  return ::testing::Values(pool_kind::thread_pool, pool_kind::work_stealing);
}

/// One thread, called `tested`.
thread_pool_options one_thread(queue_spec queue = queue::linked(),
                               rejection_policy policy = rejection::abort);
/// Shuts `pool` down and waits for it.
void finish(executor& pool);
/// Of a one-thread executor: returns once the jobs given to it so far have ended or suspended.
void catch_up(executor& pool);

/// The message of the `Error` that `call` throws; empty if it throws nothing.
template <class Error>
std::string message_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

// Jobs.

void nothing();
int answer();
/// Throws `std::runtime_error("boom")`.
void boom();
std::string thread_name();
/// Adds `line` to `lines`.
std::function<void()> note(captured_lines& lines, std::string line);
/// Moves to `target`, and gives the name of the thread that it goes on on.
task<std::string> name_after_switch(executor& target);
task<> wait_for_event(event& awaited);

}  // namespace weft::testing::pools
