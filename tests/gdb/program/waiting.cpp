// Suspended tasks, for `weft tasks`.

#include <chrono>
#include <csignal>
#include <string>
#include <string_view>

#include <weft/weft.hpp>
#ifdef WITH_IO
#include <weft/io.hpp>
#endif

#include "hung.hpp"
#include "support/thread_watch.hpp"

namespace hung {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;

weft::task<> transfer(weft::mutex& from, weft::mutex& to, weft::latch& both_locked) {
  const auto first = co_await from.lock();
  both_locked.count_down();
  co_await both_locked.wait();
  const auto second = co_await to.lock();  // @transfer
}

weft::task<> transfer_or_give_up(weft::mutex& from, weft::mutex& to, weft::latch& both_locked) {
  co_await weft::with_timeout(transfer(from, to, both_locked), 1h);
}

weft::task<> read_twice(weft::shared_mutex& table) {
  const auto first = co_await table.lock_shared();
  co_await weft::sleep_for(1s);
  const auto second = co_await table.lock_shared();
}

weft::task<> read_for_long(weft::shared_mutex& table) {
  const auto guard = co_await table.lock_shared();
  co_await weft::sleep_for(1h);
}

weft::task<> lock_either(weft::mutex& first, weft::mutex& second) {
  co_await weft::select(first.lock(), second.lock());
}

weft::task<> hold_and_await_job(weft::executor& home, weft::mutex& lock) {
  const auto guard = co_await lock.lock();
  const weft::shared_future<> job = home.spawn(lock_either(lock, lock), {.name = "inner"}).share();
  co_await job;
}

weft::task<> hold_in_scope(weft::mutex& lock) {
  const auto guard = co_await lock.lock();
  const auto body = [&](weft::scope& children) -> weft::task<> {
    children.spawn(lock_either(lock, lock));
    const auto again = co_await lock.lock();
  };
  co_await weft::with_scope(body);
}

void start_cycles(weft::executor& home) {
  auto& first = keep<weft::mutex>();
  auto& second = keep<weft::mutex>();
  auto& both_locked = keep<weft::latch>(2);
  home.spawn(transfer(first, second, both_locked));
  home.spawn(transfer_or_give_up(second, first, both_locked));
  home.spawn(lock_either(first, second));

  auto& table = keep<weft::shared_mutex>();
  home.spawn(read_twice(table));
  for (int i = 0; i < 12; ++i) home.spawn(read_for_long(table), {.name = std::to_string(i % 10)});
  home.spawn(table.lock());

  for (int i = 0; i < 2; ++i) home.spawn(hold_and_await_job(home, keep<weft::mutex>()));
  home.spawn(hold_in_scope(keep<weft::mutex>()));
}

weft::task<> nest(int depth) {
  if (depth == 0) co_await weft::sleep_for(1h);
  co_await nest(depth - 1);
}

weft::task<> nest_scopes(int depth) {
  if (depth == 0) co_await weft::sleep_for(1h);
  const auto body = [depth](weft::scope& /*children*/) { return nest_scopes(depth - 1); };
  co_await weft::with_scope(body);
}

weft::task<> choose(weft::channel<int>& values) {
  co_await weft::select(values.receive(), weft::sleep_for(1h));
}

weft::task<> fork_and_wait(weft::event& never) {
  co_await weft::when_all(never.wait(), never.wait(), weft::with_timeout(never.wait(), 1h));
}

void start_each_kind_of_wait(weft::executor& home) {
  home.spawn(keep<weft::channel<int>>(0).send(1));
  home.spawn(keep<weft::channel<int>>(0).receive());
  home.spawn(choose(keep<weft::channel<int>>(0)));
  home.spawn(keep<weft::semaphore>(0).acquire());
  home.spawn(keep<weft::latch>(1).wait());
  home.spawn(keep<weft::watch<int>::subscriber>(keep<weft::watch<int>>(0).subscribe()).changed());
  home.spawn(
      keep<weft::broadcast<int>::subscriber>(keep<weft::broadcast<int>>(1).subscribe()).receive());
  home.spawn(keep<weft::promise<int>>().get_future());
  home.spawn(keep<weft::promise<int>>().get_future().share());
  home.spawn(home.spawn(fork_and_wait(keep<weft::event>())));

  auto& table = keep<weft::shared_mutex>();
  keep<weft::shared_mutex::guard>(table.try_lock());
  home.spawn(table.lock());
  home.spawn(table.lock_shared());
}

#ifdef WITH_IO
weft::task<> wait_for_signal() {
  weft::io::signal_set signals{SIGUSR1};
  co_await signals.wait();
}
#endif

}  // namespace

void start_waiting_tasks() {
  const weft::testing::thread_watch threads;
  auto& bank =
      keep<weft::thread_pool>(weft::thread_pool_options{.core_threads = 2, .name = "bank"});
  auto& savings = keep<weft::mutex>();
  auto& current = keep<weft::mutex>();
  auto& both_locked = keep<weft::latch>(2);
  bank.spawn(transfer(savings, current, both_locked), {.name = "withdraw"});
  bank.spawn(transfer(current, savings, both_locked), {.name = "deposit"});
  keep<weft::strand>(keep<weft::strand>(bank)).spawn(nest(1), {.name = "on a strand"});
  threads.wait_until_blocked();

  auto& clocked = keep<weft::test_executor>(weft::test_executor_options{.name = "virtual"});
  clocked.spawn(nest(2), {.name = "alike"});
  clocked.advance(2s);
  clocked.spawn(nest(2), {.name = "alike"});
  clocked.spawn(nest(40), {.name = "deep"});
  clocked.spawn(nest_scopes(40));
  clocked.spawn(nest(0), {.name = "a\nb\x1b[2J\\\0\xff\xc2\x9b caf\xc3\xa9 %s {0}"sv});
  start_each_kind_of_wait(clocked);
  start_cycles(clocked);
  clocked.schedule_after(1min, [] {});
#ifdef WITH_IO
  clocked.spawn(wait_for_signal());
#endif
  clocked.advance(1500ms);
}

}  // namespace hung
