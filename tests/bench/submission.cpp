#include <deque>
#include <span>
#include <string>
#include <vector>

#include <weft/weft.hpp>

#include "asio_peer.hpp"
#include "harness.hpp"

namespace bench {
namespace {

constexpr std::int64_t million = 1'000'000;

void drain(weft::executor& pool) {
  pool.shutdown();
  pool.await_termination(std::chrono::minutes(1));
}

std::int64_t execute_on(weft::executor&& pool, std::int64_t count) {
  tally ran;
  for (std::int64_t i = 0; i < count; ++i) pool.execute([&ran] { ++ran; });
  drain(pool);
  return ran;
}

double time_execute(std::int64_t count, int threads) {
  return time_checked([=] { return execute_on(weft::executors::fixed(threads), count); }, count);
}

std::int64_t execute_on_strands(std::int64_t count, std::int64_t strand_count) {
  tally ran;
  weft::work_stealing_pool pool({.threads = workers});
  std::deque<weft::strand> strands;
  for (std::int64_t i = 0; i < strand_count; ++i) strands.emplace_back(pool);
  for (std::int64_t i = 0; i < count; ++i) {
    strands[static_cast<std::size_t>(i % strand_count)].execute([&ran] { ++ran; });
  }
  drain(pool);
  return ran;
}

/// Spread over an hour, from ten minutes on so that none expires. `JdkPeer` draws the same.
std::vector<std::chrono::microseconds> spread_delays(std::int64_t count) {
  constexpr std::uint64_t microseconds_per_hour = 3'600'000'000;
  std::vector<std::chrono::microseconds> delays(static_cast<std::size_t>(count));
  std::uint64_t random = 1;
  for (std::chrono::microseconds& each : delays) {
    random = (random * 6'364'136'223'846'793'005U) + 1'442'695'040'888'963'407U;
    each = std::chrono::minutes(10) +
           std::chrono::microseconds((random >> 16U) % microseconds_per_hour);
  }
  return delays;
}

std::int64_t arm_and_cancel(std::span<const std::chrono::microseconds> delays) {
  weft::thread_pool pool = weft::executors::scheduled(workers);
  std::vector<weft::future<>> timers;
  timers.reserve(delays.size());
  for (const std::chrono::microseconds delay : delays) {
    timers.push_back(pool.schedule_after(delay, [] {}));
  }
  std::int64_t cancelled = 0;
  for (weft::future<>& timer : timers) cancelled += timer.cancel() ? 1 : 0;
  drain(pool);
  return cancelled;
}

template <class Work>
double time_timers(Work work, std::int64_t count) {
  const std::vector<std::chrono::microseconds> delays = spread_delays(count);
  return time_checked([&] { return work(delays); }, count);
}

double time_jdk(const std::string& work) {
  return run_peer(JDK_PEER_COMMAND, work + " " + std::to_string(workers), million);
}

}  // namespace

void add_submission(suite& all) {
  const auto on_stealing_pool = [] {
    return execute_on(weft::work_stealing_pool({.threads = workers}), million);
  };
  all.push_back(
      {"a million execute calls to a fixed pool",
       "ms",
       {{"weft", [] { return time_execute(million, workers); }},
        {"Asio", [] { return time_checked([] { return with_asio::execute(million); }, million); }},
        {"JDK", [] { return time_jdk("execute"); }},
        {"weft, work stealing", [=] { return time_checked(on_stealing_pool, million); }},
        {"weft, 64 threads", [] { return time_execute(million, 64); }},
        {"weft, 10x the size", [] { return time_execute(10 * million, workers); }}}});
  for (const std::int64_t strands : {1, 100'000}) {
    const auto timed = [strands](auto work) {
      return [=] { return time_checked([=] { return work(million, strands); }, million); };
    };
    all.push_back(
        {"a million execute calls, strands: " + std::to_string(strands),
         "ms",
         {{"weft", timed(&execute_on_strands)}, {"Asio", timed(&with_asio::execute_on_strands)}}});
  }
  all.push_back(
      {"a million timers over an hour, cancelled",
       "ms",
       {{"weft", [] { return time_timers(&arm_and_cancel, million); }},
        {"Asio", [] { return time_timers(&with_asio::arm_and_cancel, million); }},
        {"JDK", [] { return time_jdk("timers"); }},
        {"weft, 10x the size", [] { return time_timers(&arm_and_cancel, 10 * million); }}}});
}

}  // namespace bench
