#include <algorithm>
#include <ctime>
#include <thread>
#include <vector>

#include <weft/weft.hpp>

#include "harness.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

constexpr int samples = 200;
constexpr auto nap = 1500us;
constexpr double nap_microseconds = 1500;

weft::task<double> median_lateness() {
  std::vector<double> late;
  for (int i = 0; i < samples; ++i) {
    const stopwatch watch;
    co_await weft::sleep_for(nap);
    late.push_back(watch.microseconds() - nap_microseconds);
  }
  check(std::ranges::min(late) >= 0 ? 1 : 0, 1);
  co_return percentile(late, 0.5);
}

double lateness_on(weft::executor&& pool) { return pool.spawn(median_lateness()).get(); }

double lateness_of_nanosleep() {
  std::vector<double> late;
  for (int i = 0; i < samples; ++i) {
    const stopwatch watch;
    const timespec delay{.tv_sec = 0, .tv_nsec = std::chrono::nanoseconds(nap).count()};
    ::clock_nanosleep(CLOCK_MONOTONIC, 0, &delay, nullptr);
    late.push_back(watch.microseconds() - nap_microseconds);
  }
  return percentile(late, 0.5);
}

/// Microseconds from `submit` to the start of the job.
double start_latency(weft::executor& pool, double share) {
  std::vector<double> waits;
  for (int i = 0; i < 2 * samples; ++i) {
    std::this_thread::sleep_for(500us);
    const stopwatch watch;
    waits.push_back(pool.submit([&watch] { return watch.microseconds(); }).get());
  }
  return percentile(waits, share);
}

double start_latency_when_idle(weft::executor&& pool) { return start_latency(pool, 0.5); }

double start_latency_when_busy(double share) {
  weft::work_stealing_pool pool({.threads = workers});
  weft::future<std::int64_t> load = pool.spawn(fib(60));
  const double latency = start_latency(pool, share);
  check(load.is_ready() ? 1 : 0, 0);
  return latency;
}

double time_to_cancel() {
  weft::work_stealing_pool pool({.threads = workers});
  weft::future<std::int64_t> load = pool.spawn(fib(50));
  std::this_thread::sleep_for(20ms);
  const stopwatch watch;
  load.cancel();
  try {
    load.get();
  } catch (const weft::cancelled_error&) {
    return watch.microseconds();
  }
  throw std::runtime_error("fib(50) was not cancelled");
}

constexpr int switches = 20'000;

weft::task<std::int64_t> shuttle(weft::executor& here, weft::executor& there) {
  std::int64_t count = 0;
  for (; count < switches; count += 2) {
    co_await there.schedule();
    co_await here.schedule();
  }
  co_return count;
}

double switch_cost(weft::executor&& there) {
  weft::work_stealing_pool here({.threads = 1});
  return time_checked([&] { return here.spawn(shuttle(here, there)).get(); }, switches) * 1e6 /
         switches;
}

weft::work_stealing_pool stealing(int threads = workers) {
  return weft::work_stealing_pool({.threads = threads});
}

}  // namespace

void add_latency(suite& all) {
  using weft::executors::fixed;
  all.push_back({"latency: lateness of a 1.5 ms sleep",
                 "us",
                 {{"weft", [] { return lateness_on(stealing()); }},
                  {"clock_nanosleep", lateness_of_nanosleep},
                  {"weft, thread_pool", [] { return lateness_on(fixed(workers)); }}}});
  all.push_back({"latency: start of a job during fork-join",
                 "us",
                 {{"99th percentile", [] { return start_latency_when_busy(0.99); }},
                  {"median", [] { return start_latency_when_busy(0.5); }}}});
  all.push_back({"latency: waking an idle pool",
                 "us",
                 {{"weft", [] { return start_latency_when_idle(stealing()); }},
                  {"weft, thread_pool", [] { return start_latency_when_idle(fixed(workers)); }}}});
  all.push_back({"latency: cancelling fib(50)", "us", {{"weft", time_to_cancel}}});
  all.push_back({"latency: a switch between two pools",
                 "ns",
                 {{"weft", [] { return switch_cost(stealing(1)); }},
                  {"weft, thread_pool", [] { return switch_cost(fixed(1)); }}}});
}

}  // namespace bench
