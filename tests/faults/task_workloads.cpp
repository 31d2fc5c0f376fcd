#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include <weft/weft.hpp>

#include "faults/workloads.hpp"
#include "support/gate.hpp"

namespace weft::testing {
namespace {

using namespace std::chrono_literals;
using marker = job_tracker::marker;

void submit_several(job_tracker& jobs, executor& pool) {
  for (int i = 0; i < 6; ++i) {
    jobs.expect_run([&](marker mark) {
      return pool.submit(std::move(mark),
                         {.priority = i % 3, .name = "too long for a short string"});
    });
  }
}

task<int> fibonacci(int n) {
  if (n < 2) co_return n;
  const auto [left, right] = co_await when_all(fibonacci(n - 1), fibonacci(n - 2));
  co_return left + right;
}

task<> fork_widely() {
  const int forked = co_await fibonacci(5);
  EXPECT_EQ(forked, 5);
  std::array pair{fibonacci(3), fibonacci(4)};
  std::array<long, 2> converted{};
  co_await when_all(pair, converted);
  EXPECT_EQ(converted[1], 3);
  const int sum = co_await parallel_reduce(0, 20, 0, std::identity(), std::plus<>());
  EXPECT_EQ(sum, 190);
  std::array<int, 40> keys{};
  for (int i = 0; i < 40; ++i) keys[i] = i * 7 % 40;
  co_await parallel_sort(keys);
  const std::span lowest = std::span(keys).first(4);
  const int total = co_await parallel_scan(lowest, lowest, 0);
  EXPECT_EQ(total, 6);
}

task<> send_numbers(channel<int>& numbers) {
  for (int i = 1; i <= 3; ++i) co_await numbers.send(i);
  numbers.close();
}

task<> add_numbers(channel<int>& numbers, mutex& lock, int& sum) {
  for (;;) {
    const std::optional<int> number = co_await numbers.receive();
    if (!number.has_value()) co_return;
    const mutex::guard held = co_await lock.lock();
    sum += *number;
  }
}

task<> wait_on_each_other() {
  channel<int> numbers(1);
  mutex lock;
  int sum = 0;
  const auto body = [&](scope& children) {
    children.spawn(add_numbers(numbers, lock, sum));
    children.spawn(
        [&](const std::stop_token& /*stop*/) { return add_numbers(numbers, lock, sum); });
    return send_numbers(numbers);
  };
  co_await with_scope(body);
  EXPECT_EQ(sum, 6);
}

task<> cancel_waits() {
  static_cast<void>(co_await when_any(sleep_for(1h), shield(yield())));
  promise<> never;
  future<> pending = never.get_future();
  try {
    co_await with_timeout(pending, 10us);
    ADD_FAILURE() << "nothing completes that promise";
  } catch (const timeout_error&) {
    EXPECT_TRUE(pending.is_ready());
  }
}

task<> select_numbers(channel<int>& numbers) {
  interval ticks(1h);
  const std::stop_token stop = current_stop_token();
  for (int expected = 1; expected <= 3; ++expected) {
    const auto chosen = co_await select(numbers.receive(), ticks.tick(), stop);
    // The token is stopped when the sender fails.
    if (chosen.index() == 2) co_return;
    EXPECT_EQ(std::get<0>(chosen), expected);
  }
}

task<> select_and_race() {
  channel<int> numbers(0);
  co_await when_all(select_numbers(numbers), send_numbers(numbers));

  const std::array sleeps{sleep_for(1h), sleep_for(10us), sleep_for(1h)};
  const when_any_result<void> first = co_await when_any(sleeps);
  EXPECT_EQ(first.index, 1);
}

generator<int> count_to_three() {
  for (int i = 1; i <= 3; ++i) {
    co_await yield();
    co_yield i;
  }
}

task<> map_and_select(scope& children) {
  generator<int> numbers = map_concurrent(children, count_to_three(), 2, &fibonacci);
  std::optional<int> number = co_await numbers.next();
  EXPECT_EQ(number, 1);
  co_await select(numbers.next(children), sleep_for(1h));
  number = co_await numbers.next();
  EXPECT_EQ(number, 2);
}

task<> share_and_watch(executor& pool) {
  const shared_future<int> shared = pool.spawn(fibonacci(3)).share();
  const auto [first, second] = co_await when_all(shared, shared);
  EXPECT_EQ(first + second, 4);

  const std::array futures{pool.spawn(yield()), pool.spawn(yield())};
  co_await for_each(as_completed(futures), 1,
                    [&](std::size_t position) { EXPECT_TRUE(futures[position].is_ready()); });
}

task<> switch_between(executor& first, executor& second) {
  co_await first.schedule();
  co_await sleep_for(200us);
  co_await second.schedule();
  const int computed = co_await first.run(&fibonacci, 2);
  EXPECT_EQ(computed, 1);
}

task<> dump_own_tasks() {
  co_await yield();
  EXPECT_NE(dump_tasks().find("job on"), std::string::npos);
}

void stealing_pool_jobs(job_tracker& jobs) {
  work_stealing_pool pool({.threads = 2, .record_timings = true});
  submit_several(jobs, pool);
  EXPECT_EQ(pool.stats().task_count, 6);
}

void growing_pool(job_tracker& jobs) {
  thread_pool pool({.core_threads = 1,
                    .max_threads = 3,
                    .queue = queue::priority(1),
                    .on_reject = rejection::wait});
  submit_several(jobs, pool);
  pool.reconfigure({.core_threads = 3, .on_reject = rejection::caller_runs});
  pool.prestart();
  submit_several(jobs, pool);
}

void own_thread_factory(job_tracker& jobs) {
  const auto start = [](std::function<void()> body) { return std::thread(std::move(body)); };
  work_stealing_pool stealing({.threads = 2, .thread_factory = start});
  thread_pool bounded({.core_threads = 2, .thread_factory = start});
  submit_several(jobs, stealing);
  submit_several(jobs, bounded);
}

void timed_jobs(job_tracker& jobs) {
  gate two_runs(2);
  thread_pool pool({.core_threads = 0, .keep_alive = 0s});
  jobs.expect_run([&](marker mark) { return pool.schedule_after(100us, std::move(mark)); }).wait();
  future<> repeating = pool.schedule_at_fixed_rate(0s, 100us, [&] { two_runs.open(); });
  two_runs.wait();
  repeating.cancel();
  repeating.wait();
}

void returned_jobs(job_tracker& jobs) {
  test_executor idle;
  for (int i = 0; i < 3; ++i) {
    jobs.expect_run_or_error([&](marker mark) { return idle.submit(std::move(mark)); });
  }
  jobs.expect_run_or_error([&](marker mark) { return idle.schedule_after(1h, std::move(mark)); });
  thread_pool heir({.core_threads = 1});
  for (job& unstarted : idle.shutdown_now()) heir.submit(std::move(unstarted)).get();
}

void forks(job_tracker& jobs) {
  work_stealing_pool pool({.threads = 2});
  jobs.complete(pool, fork_widely());
}

void waits(job_tracker& jobs) {
  thread_pool pool({.core_threads = 2});
  jobs.complete(pool, wait_on_each_other());
  jobs.complete(pool, cancel_waits());
}

void selects(job_tracker& jobs) {
  work_stealing_pool pool({.threads = 2});
  jobs.complete(pool, select_and_race());
}

void generators(job_tracker& jobs) {
  work_stealing_pool pool({.threads = 2});
  jobs.complete(pool, with_scope(&map_and_select));
  jobs.complete(pool, share_and_watch(pool));
}

void executor_switches(job_tracker& jobs) {
  work_stealing_pool stealing({.threads = 1});
  // Its thread leaves whenever it is idle, so each resumption needs a new one.
  thread_pool elastic({.core_threads = 0, .keep_alive = 0s});
  jobs.complete(stealing, switch_between(elastic, stealing));
  sync_wait(switch_between(stealing, elastic));
}

void strand_jobs(job_tracker& jobs) {
  thread_pool pool({.core_threads = 0, .keep_alive = 0s});
  strand serial(pool);
  submit_several(jobs, serial);
  jobs.expect_run([&](marker mark) { return serial.schedule_after(100us, std::move(mark)); })
      .wait();
  jobs.complete(serial, switch_between(pool, serial));
  jobs.complete(serial, fork_widely());
}

void priorities_and_task_locals(job_tracker& /*jobs*/) {
  static constexpr task_local<int> number;
  thread_pool pool({.core_threads = 2, .queue = queue::priority()});
  const auto inherits = [&]() -> task<> {
    co_await wait_on_each_other();
    const int* const seen = co_await pool.run([] { return number.get(); });
    EXPECT_EQ(seen, number.get());
  };
  pool.spawn(number.with(1, when_all(inherits(), fibonacci(4))), {.priority = 1}).get();
}

void shuffled_test_executor(job_tracker& jobs) {
  test_executor shuffled({.seed = 1});
  submit_several(jobs, shuffled);
  shuffled.block_on(wait_on_each_other());
}

void task_dump(job_tracker& jobs) {
  work_stealing_pool pool({.threads = 1});
  jobs.expect_run([&](marker mark) { return pool.submit(std::move(mark)); });
  future<> sleeper = pool.spawn(sleep_for(1h));
  jobs.complete(pool, dump_own_tasks());
}

}  // namespace

constexpr std::array<workload, 14> task_workloads{{
    {"StealingPoolJobs", &stealing_pool_jobs},
    {"GrowingPool", &growing_pool},
    {"OwnThreadFactory", &own_thread_factory},
    {"TimedJobs", &timed_jobs},
    {"ReturnedJobs", &returned_jobs},
    {"Forks", &forks},
    {"Waits", &waits},
    {"Selects", &selects},
    {"Generators", &generators},
    {"ExecutorSwitches", &executor_switches},
    {"Strands", &strand_jobs},
    {"PrioritiesAndTaskLocals", &priorities_and_task_locals},
    {"TaskDump", &task_dump},
    {"ShuffledTestExecutor", &shuffled_test_executor},
}};

}  // namespace weft::testing
