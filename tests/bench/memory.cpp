#include <algorithm>
#include <deque>
#include <thread>

#include <weft/weft.hpp>

#include "harness.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

weft::task<> sleeper() { co_await weft::sleep_for(1h); }

weft::task<> spawn_sleepers(weft::scope& children, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) children.spawn(sleeper());
  co_return;
}

/// `start` makes `count` sleepers on the pool, whose destructor cancels them.
template <class Start>
double bytes_per_sleeper(std::int64_t count, Start start) {
  weft::work_stealing_pool pool({.threads = workers, .stall_threshold = 0s});
  const double before = heap_bytes();
  start(pool);
  while (pool.stats().pending_timer_count < count) std::this_thread::sleep_for(1ms);
  return (heap_bytes() - before) / static_cast<double>(count);
}

double bytes_in_scope(std::int64_t count) {
  return bytes_per_sleeper(count, [count](weft::executor& pool) {
    pool.spawn(weft::with_scope([count](weft::scope& all) { return spawn_sleepers(all, count); }));
  });
}

double bytes_as_jobs(std::int64_t count) {
  return bytes_per_sleeper(count, [count](weft::executor& pool) {
    for (std::int64_t i = 0; i < count; ++i) pool.spawn(sleeper());
  });
}

double bytes_per_strand(std::int64_t count) {
  weft::work_stealing_pool pool({.threads = workers});
  const double before = heap_bytes();
  std::deque<weft::strand> strands;
  for (std::int64_t i = 0; i < count; ++i) strands.emplace_back(pool);
  return (heap_bytes() - before) / static_cast<double>(count);
}

double peak_kilobytes_of_fib(int n) {
  weft::work_stealing_pool pool({.threads = workers});
  const double before = heap_bytes();
  double peak = before;
  const weft::future<std::int64_t> load = pool.spawn(fib(n));
  while (!load.wait_for(1ms)) peak = std::max(peak, heap_bytes());
  return (peak - before) / 1024;
}

}  // namespace

void add_memory(suite& all) {
  all.push_back({"memory: each of a million sleeping tasks",
                 "bytes",
                 {{"weft, in a scope", [] { return bytes_in_scope(1'000'000); }},
                  {"weft, as jobs", [] { return bytes_as_jobs(1'000'000); }},
                  {"weft, 1/10 the size", [] { return bytes_in_scope(100'000); }}}});
  all.push_back({"memory: each of 100,000 idle strands",
                 "bytes",
                 {{"weft", [] { return bytes_per_strand(100'000); }}}});
  all.push_back({"memory: peak of fib(34)",
                 "KiB",
                 {{"weft", [] { return peak_kilobytes_of_fib(34); }},
                  {"weft, 11.1x the size", [] { return peak_kilobytes_of_fib(39); }}}});
}

}  // namespace bench
