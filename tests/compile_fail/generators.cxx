// Misused generators and shared futures, each beside the twin that its message recommends.

#include <chrono>
#include <memory>
#include <utility>
#include <vector>

#include <weft/as_completed.hpp>
#include <weft/coro/for_each.hpp>
#include <weft/coro/generator.hpp>
#include <weft/coro/map_concurrent.hpp>
#include <weft/coro/select.hpp>
#include <weft/coro/sleep.hpp>
#include <weft/shared_future.hpp>

using weft::generator;
using weft::task;

generator<int> numbers();
std::vector<weft::future<int>> start_jobs();
int twice(int number);
void print(int number);

task<> yield_in_a_task() {
#ifdef MISUSE
  // refused: a task cannot co_yield
  co_yield 1;
#else
  co_await weft::yield();
#endif
}

task<> select_a_plain_next(generator<int>& source, [[maybe_unused]] weft::scope& children) {
  constexpr std::chrono::seconds soon(1);
#ifdef MISUSE
  // refused: pass that scope: next(children)
  co_await weft::select(source.next(), weft::sleep_for(soon));
#else
  co_await weft::select(source.next(children), weft::sleep_for(soon));
#endif
}

task<> forget_to_await_next(generator<int>& source) {
  co_await weft::yield();
#ifdef MISUSE
  // refused: nothing happens until you co_await it
  source.next();
#else
  co_await source.next();
#endif
}

generator<std::unique_ptr<int>> yield_a_named_pointer(std::unique_ptr<int> pointer) {
#ifdef MISUSE
  // refused: Write co_yield std::move(value)
  co_yield pointer;
#else
  co_yield std::move(pointer);
#endif
}

generator<int> lend_a_generator_to_a_map(weft::scope& children, generator<int> source) {
#ifdef MISUSE
  // refused: Pass it with std::move
  return weft::map_concurrent(children, source, 2, twice);
#else
  return weft::map_concurrent(children, std::move(source), 2, twice);
#endif
}

task<> map_to_nothing([[maybe_unused]] weft::scope& children) {
#ifdef MISUSE
  // refused: Use for_each
  auto nothing = weft::map_concurrent(children, numbers(), 2, print);
#endif
  co_await weft::for_each(numbers(), 2, print);
}

void watch_temporary_futures() {
#ifdef MISUSE
  // refused: Name the range first
  const auto ended = weft::as_completed(start_jobs());
#else
  const auto jobs = start_jobs();
  const auto ended = weft::as_completed(jobs);
#endif
}

task<int> await_a_result_that_cannot_be_copied(weft::shared_future<std::unique_ptr<int>> shared) {
#ifdef MISUSE
  // refused: co_await ready() and then call get()
  co_await shared;
#else
  co_await shared.ready();
#endif
  co_return *shared.get();
}
