// Tasks that hold a thread, for `weft bt`, and jobs that are queued behind them.

#include <chrono>
#include <latch>

#include <weft/weft.hpp>

#include "hung.hpp"

namespace hung {
namespace {

using namespace std::chrono_literals;

weft::task<> innermost(std::latch& arrived) {
  hang(arrived);  // @innermost
  co_return;
}

weft::task<> resumed(std::latch& arrived) {
  co_await weft::sleep_for(1ms);
  co_await weft::yield();
  co_await innermost(arrived);  // @resumed
}

template <class T>
weft::task<T> middle(std::latch& arrived) {
  co_await resumed(arrived);  // @middle
  co_return T();
}

weft::task<> left(std::latch& arrived) {
  hang(arrived);  // @left
  co_return;
}

weft::task<> right(std::latch& arrived) {
  hang(arrived);  // @right
  co_return;
}

weft::task<> forking(std::latch& arrived) {
  co_await weft::when_all(left(arrived), right(arrived));  // @forking
}

weft::task<> above_fork(std::latch& arrived) {
  co_await forking(arrived);  // @above_fork
}

weft::generator<int> numbers(std::latch& arrived) {
  co_yield 1;
  hang(arrived);  // @numbers
}

weft::task<> moving(weft::executor& target, std::latch& arrived) {
  co_await target.schedule();
  weft::generator<int> all = numbers(arrived);
  co_await all.next();
  co_await all.next();  // @moving
}

weft::task<> racing(weft::executor& target, std::latch& arrived) {
  co_await weft::when_any(moving(target, arrived), keep<weft::event>().wait());  // @racing
}

weft::task<> scoped(weft::executor& target, std::latch& arrived) {
  const auto body = [&](weft::scope& children) -> weft::task<> {
    children.spawn(racing(target, arrived));
    co_await keep<weft::event>().wait();
  };
  co_await weft::with_scope(body);  // @scoped
}

weft::thread_pool& one_thread(const char* name) {
  return keep<weft::thread_pool>(
      weft::thread_pool_options{.core_threads = 1, .queue = weft::queue::linked(), .name = name});
}

}  // namespace

weft::work_stealing_pool* stealing;

void start_running_tasks(int queued_jobs) {
  auto& arrived = keep<std::latch>(5);

  weft::thread_pool& chain = one_thread("chain");
  const auto outer = [&arrived]() -> weft::task<> {
    co_await middle<int>(arrived);  // @outer
  };
  chain.execute(outer, {.name = "report"});

  stealing = &keep<weft::work_stealing_pool>(
      weft::work_stealing_pool_options{.threads = 2, .name = "stealing"});
  stealing->spawn(above_fork(arrived), {.name = "fork"});

  auto& origin =
      keep<weft::test_executor>(weft::test_executor_options{.seed = 1, .name = "origin"});
  origin.spawn(scoped(one_thread("target"), arrived), {.name = "traveller"});
  origin.run_until_idle();

  auto& ranked =
      keep<weft::thread_pool>(weft::thread_pool_options{.core_threads = 1,
                                                        .queue = weft::queue::priority(4),
                                                        .on_reject = weft::rejection::wait,
                                                        .name = "ranked"});
  ranked.execute([&arrived] { hang(arrived); });
  arrived.wait();

  for (int i = 0; i < queued_jobs; ++i) chain.execute([] {}, {.name = i < 2 ? "first" : ""});
  for (int priority = -1; priority <= 1; ++priority) {
    stealing->execute([] {}, {.priority = priority});
  }
  stealing->shutdown();
  chain.submit([] {}, {.name = "cancelled"}).cancel();
  keep<weft::strand>(chain).execute([] {});
  keep<weft::strand>(chain).schedule_after(1h, [] {});
  chain.schedule_after(2h, [] {}, {.name = "later"});
  chain.schedule_after(1h, [] {}, {.name = "later"});
  chain.schedule_at_fixed_rate(1h, 1h, [] {});

  for (int priority = 0; priority < 4; ++priority) ranked.execute([] {}, {.priority = priority});
  origin.spawn(ranked.run([] {}));
  origin.run_until_idle();
  origin.execute([] {});
}

}  // namespace hung
