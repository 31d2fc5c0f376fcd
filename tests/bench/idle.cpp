// What a pool costs while it has nothing to run.

#include <ctime>
#include <latch>
#include <stop_token>
#include <thread>

#include <weft/io.hpp>
#include <weft/weft.hpp>

#include "harness.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

weft::task<> block() {
  std::latch stopped(1);
  const std::stop_callback on_stop(weft::current_stop_token(), [&] { stopped.count_down(); });
  stopped.wait();
  co_return;
}

/// Blocks both workers, since a thief may take either child from the one that reads.
weft::task<> block_behind_read(weft::io::unix_stream& silent) {
  char byte = 0;
  const auto read = [&]() -> weft::task<> { co_await silent.read_exactly(std::span(&byte, 1)); };
  co_await weft::when_all(read(), block(), block());
}

/// `workload` runs until the pool's destructor cancels it.
double percent_of_a_core(weft::task<> workload) {
  weft::work_stealing_pool pool({.threads = workers, .stall_threshold = 0s});
  pool.spawn(std::move(workload));
  std::this_thread::sleep_for(50ms);
  const std::clock_t before = std::clock();
  const stopwatch watch;
  std::this_thread::sleep_for(400ms);
  const double busy_milliseconds =
      1e3 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
  return 100 * busy_milliseconds / watch.milliseconds();
}

weft::task<> pause_for(std::chrono::hours delay) { co_await weft::sleep_for(delay); }

double blocked_with_io() {
  auto ends = weft::io::unix_stream::pair();
  return percent_of_a_core(block_behind_read(ends.first));
}

}  // namespace

void add_idle(suite& all) {
  all.push_back({"idle: CPU of a pool",
                 "% of a core",
                 {{"nothing to do", [] { return percent_of_a_core(pause_for(0h)); }},
                  {"a distant timer", [] { return percent_of_a_core(pause_for(1h)); }},
                  {"one task blocked", [] { return percent_of_a_core(block()); }},
                  {"all blocked, a read", blocked_with_io}}});
}

}  // namespace bench
