#include "workloads.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include <weft/io.hpp>
#include <weft/weft.hpp>

#include "uncounted.hpp"

namespace counts {
namespace {

using namespace std::chrono_literals;

void expect_result(bool is_right) {
  if (!is_right) throw std::runtime_error("a workload gave the wrong result");
}

/// Gives the workers time to go to sleep.
void settle() { std::this_thread::sleep_for(10ms); }

/// Runs `work` twice, and counts the second run, from a pool at rest to a pool at rest.
template <class Work>
measurement measure(std::int64_t units, Work work) {
  work();
  settle();
  start_counting();
  work();
  settle();
  return {units, stop_counting()};
}

weft::task<std::int64_t> fib(int n) {
  if (n < 2) co_return n;
  auto [first, second] = co_await weft::when_all(fib(n - 1), fib(n - 2));
  co_return first + second;
}

measurement recursive_forks(int workers) {
  constexpr std::int64_t fib_26 = 121'393;
  constexpr std::int64_t fib_27 = 196'418;
  weft::work_stealing_pool pool({.threads = workers});
  return measure((2 * fib_27) - 1, [&] { expect_result(pool.spawn(fib(26)).get() == fib_26); });
}

weft::task<> long_leaf(meeting& leaves) {
  leaves.attend();
  co_return;
}

weft::task<> fork_leaves(meeting& leaves, int count) {
  std::vector<weft::task<>> children(static_cast<std::size_t>(count));
  for (weft::task<>& child : children) child = long_leaf(leaves);
  co_await weft::when_all(std::span(children));
}

measurement short_loops(int workers) {
  constexpr int loops = 1000;
  constexpr int floats = 20'000;
  weft::work_stealing_pool pool({.threads = workers});
  std::vector<float> values(floats);
  const auto body = [data = values.data()](std::int64_t i) {
    add_one(data + (i * floats_per_step));
  };
  measurement result = measure(loops, [&] {
    for (int i = 0; i < loops; ++i) {
      pool.block_on(weft::parallel_for(0, floats / floats_per_step, body));
    }
  });
  expect_result(std::ranges::count(values, 2.0F * loops) == floats);
  return result;
}

measurement execute_on(weft::executor&& pool) {
  constexpr int jobs = 30'000;
  return measure(jobs, [&] {
    finish_line all(jobs);
    for (int i = 0; i < jobs; ++i) pool.execute([&all] { all.arrive(); });
    all.wait();
  });
}

measurement execute_on_thread_pool(int workers) {
  return execute_on(weft::executors::fixed(workers));
}

measurement execute_on_stealing_pool(int workers) {
  return execute_on(weft::work_stealing_pool({.threads = workers}));
}

/// From 1 to 20 ms, in no order.
std::chrono::microseconds scattered_delay(int number) {
  return 1ms + std::chrono::microseconds(number * 7919 % 19'000);
}

measurement delayed_jobs(int workers) {
  constexpr int timers = 10'000;
  weft::thread_pool pool = weft::executors::scheduled(workers);
  return measure(timers, [&] {
    finish_line all(timers);
    for (int i = 0; i < timers; ++i) {
      pool.schedule_after(scattered_delay(i), [&all] { all.arrive(); });
    }
    all.wait();
  });
}

weft::task<> take_naps(int first, int count, finish_line& all) {
  for (int i = first; i < first + count; ++i) co_await weft::sleep_for(scattered_delay(i));
  all.arrive();
}

measurement sleeping_tasks(int workers) {
  constexpr int tasks = 1000;
  constexpr int naps = 10;
  weft::work_stealing_pool pool({.threads = workers});
  return measure(std::int64_t{tasks} * naps, [&] {
    finish_line all(tasks);
    for (int i = 0; i < tasks; ++i) pool.spawn(take_naps(i * naps, naps, all));
    all.wait();
  });
}

/// The writes that begin a wait count as the connection's. Those that end it come before this
/// coroutine is resumed, and count only as shared writes.
weft::task<> echo_back(weft::io::tcp_stream client, std::uint32_t connection) {
  std::array<char, 1024> data{};
  for (;;) {
    write_for_connection(connection);
    const std::size_t size = co_await client.read_some(data);
    if (size == 0) co_return;
    write_for_connection(connection);
    co_await client.write_all(std::span(data).first(size));
  }
}

measurement echo_through_serve(int workers) {
  constexpr int connections = 256;
  constexpr int round_trips = 40;
  std::atomic<std::uint32_t> accepted{0};
  weft::work_stealing_pool pool({.threads = workers});
  auto listener = weft::io::tcp_listener::bind("127.0.0.1", 0);
  const int port = listener.local_endpoint().port();
  pool.spawn(weft::io::serve(std::move(listener), [&accepted](weft::io::tcp_stream client) {
    return echo_back(std::move(client), ++accepted);
  }));
  const echo_clients clients(port, connections);
  return measure(std::int64_t{connections} * round_trips, [&] { clients.exchange(round_trips); });
}

}  // namespace

measurement wide_fork(int workers) {
  meeting leaves(workers);
  weft::work_stealing_pool pool({.threads = workers});
  return measure(workers, [&] { pool.spawn(fork_leaves(leaves, workers)).get(); });
}

std::span<const workload> all_workloads() {
  static constexpr auto all = std::to_array<workload>({
      {"fork-join: fib(26)", "task", recursive_forks},
      {"fork-join: a long leaf a worker", "task", wide_fork},
      {"short parallel_for from outside", "loop", short_loops},
      {"execute: thread_pool", "job", execute_on_thread_pool},
      {"execute: work stealing", "job", execute_on_stealing_pool},
      {"timers: delayed jobs, thread_pool", "timer", delayed_jobs},
      {"timers: sleeps, work stealing", "timer", sleeping_tasks},
      {"echo: serve, 256 connections", "message", echo_through_serve},
  });
  return all;
}

}  // namespace counts
