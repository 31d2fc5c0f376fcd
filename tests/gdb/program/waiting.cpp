// Suspended tasks, for `weft tasks`.

#include <chrono>
#include <csignal>
#include <string_view>
#include <utility>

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
  home.spawn(keep<weft::broadcast<int>::subscriber>(keep<weft::broadcast<int>>(1).subscribe())
                 .receive());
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
  auto& bank = keep<weft::thread_pool>(weft::thread_pool_options{.core_threads = 2, .name = "bank"});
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
#ifdef WITH_IO
  clocked.spawn(wait_for_signal());
#endif
  clocked.advance(1500ms);
}

}  // namespace hung
