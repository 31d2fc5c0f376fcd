#include "fixtures.hpp"

#include <pthread.h>

#include <array>
#include <stdexcept>
#include <utility>

namespace weft::testing::pools {

busy_threads::busy_threads(executor& pool, int count) {
  for (int i = 0; i < count; ++i) {
    gate entered;
    jobs_.push_back(pool.submit([this, &entered] {
      entered.open();
      released_.wait();
    }));
    entered.wait();
  }
}

void busy_threads::release() {
  released_.open();
  wait_all(jobs_);
}

std::ostream& operator<<(std::ostream& out, pool_kind kind) {
  return out << (kind == pool_kind::thread_pool ? "thread_pool" : "work_stealing");
}

std::unique_ptr<executor> on_both_pools::make_pool(int threads, const std::string& name,
                                                   const thread_factory& factory) {
  if (GetParam() == pool_kind::work_stealing) {
    return std::make_unique<work_stealing_pool>(work_stealing_pool_options{
        .threads = threads,
        .name = name,
        .thread_factory = factory,
        .on_error = errors.handler(),
        .stall_threshold = 0s});  // These tests block workers and count log lines.
  }
  return std::make_unique<thread_pool>(thread_pool_options{.core_threads = threads,
                                                           .queue = queue::linked(),
                                                           .name = name,
                                                           .thread_factory = factory,
                                                           .on_error = errors.handler()});
}

thread_pool_options one_thread(queue_spec queue, rejection_policy policy) {
  return {.core_threads = 1, .queue = queue, .on_reject = std::move(policy), .name = "tested"};
}

void finish(executor& pool) {
  pool.shutdown();
  EXPECT_TRUE(pool.await_termination(1h));
}

void catch_up(executor& pool) { pool.submit(nothing).get(); }

void nothing() {}

int answer() { return 42; }

void boom() { throw std::runtime_error("boom"); }

std::string thread_name() {
  std::array<char, 16> name{};
  ::pthread_getname_np(::pthread_self(), name.data(), name.size());
  return name.data();
}

std::function<void()> note(captured_lines& lines, std::string line) {
  return [&lines, line = std::move(line)] { lines.add(line); };
}

task<std::string> name_after_switch(executor& target) {
  co_await target.schedule();
  co_return thread_name();
}

task<> wait_for_event(event& awaited) { co_await awaited.wait(); }

}  // namespace weft::testing::pools
