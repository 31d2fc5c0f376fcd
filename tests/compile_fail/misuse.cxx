// Each misuse stands beside the twin that its message recommends.

#include <array>
#include <chrono>
#include <coroutine>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/coro/for_each.hpp>
#include <weft/coro/mutex.hpp>
#include <weft/coro/parallel.hpp>
#include <weft/coro/sleep.hpp>
#include <weft/executor.hpp>
#include <weft/io/stream.hpp>

using weft::task;

struct foreign_task {
  struct promise_type {
    foreign_task get_return_object();
    std::suspend_never initial_suspend();
    std::suspend_never final_suspend() noexcept;
    void return_void();
    void unhandled_exception();
  };
};

struct alignas(64) padded {};

task<> work();
task<padded> give_padded();
task<std::unique_ptr<padded>> give_padded_on_the_heap();

task<> schedule_in_a_combinator(weft::executor& pool) {
#ifdef MISUSE
  // refused: Await it directly
  co_await weft::when_all(pool.schedule(), work());
#else
  co_await pool.schedule();
  co_await weft::when_all(work());
#endif
}

task<> join_into_a_temporary(std::span<task<int>> tasks) {
#ifdef MISUSE
  // refused: Name their container first
  auto all = weft::when_all(tasks, std::vector<int>(tasks.size()));
#else
  std::vector<int> results(tasks.size());
  auto all = weft::when_all(tasks, results);
#endif
  co_await all;
}

task<> join_into_constants(std::span<task<long>> tasks, std::array<long, 4>& results) {
#ifdef MISUSE
  // refused: range of the tasks' value type that is not const
  co_await weft::when_all(tasks, std::as_const(results));
#else
  co_await weft::when_all(tasks, results);
#endif
}

task<> join_void_into_results(std::span<task<>> tasks, [[maybe_unused]] std::span<int> results) {
#ifdef MISUSE
  // refused: Pass them alone
  co_await weft::when_all(tasks, results);
#else
  co_await weft::when_all(tasks);
#endif
}

foreign_task await_a_task_from_another_library([[maybe_unused]] weft::executor& pool) {
#ifdef MISUSE
  // refused: await the future that executor.spawn
  co_await work();
#else
  co_await pool.spawn(work());
#endif
}

void lend_a_future_to_an_executor(weft::executor& pool, weft::future<int>& pending) {
#ifdef MISUSE
  // refused: the executor must own what it runs
  pool.spawn(pending);
#else
  pool.spawn(std::move(pending));
#endif
}

void lend_a_future_to_a_scope(weft::scope& children, weft::future<int>& pending) {
#ifdef MISUSE
  // refused: the scope must own what it runs
  children.spawn(pending);
#else
  children.spawn(std::move(pending));
#endif
}

task<const int&> return_a_reference(const int& number) {
#ifdef MISUSE
  // refused: would return a reference to a temporary
  co_return number + 1;
#else
  co_return number;
#endif
}

void give_an_rvalue_reference() {
#ifdef MISUSE
  // refused: cannot give an rvalue reference
  const task<int&&> result;
#else
  const task<int> result;
#endif
}

task<> give_an_over_aligned_result() {
#ifdef MISUSE
  // refused: Return a std::unique_ptr
  co_await give_padded();
#else
  co_await give_padded_on_the_heap();
#endif
}

task<> forget_to_await_a_task() {
  co_await work();
#ifdef MISUSE
  // refused: does nothing until it is awaited
  work();
#else
  co_await work();
#endif
}

task<> forget_to_await_a_fork() {
  co_await work();
#ifdef MISUSE
  // refused: nothing happens until you co_await it
  weft::when_all(work(), work());
#else
  co_await weft::when_all(work(), work());
#endif
}

task<> forget_to_await_a_move(weft::executor& pool) {
  co_await work();
#ifdef MISUSE
  // refused: nothing moves until you co_await it
  pool.schedule();
#else
  co_await pool.schedule();
#endif
}

task<> forget_to_await_a_lock(weft::mutex& lock) {
  co_await work();
#ifdef MISUSE
  // refused: nothing happens until you co_await it
  lock.lock();
#else
  const auto guard = co_await lock.lock();
#endif
}

void execute_what_nobody_awaits(weft::executor& pool) {
#ifdef MISUSE
  // refused: Make it a coroutine
  pool.execute([] { return weft::yield(); });
#else
  pool.execute([]() -> task<> { co_await weft::yield(); });
#endif
}

void spawn_what_nobody_awaits(weft::scope& children) {
#ifdef MISUSE
  // refused: Make it a coroutine
  children.spawn([] { return weft::when_all(work()); });
#else
  children.spawn([]() -> task<> { co_await weft::when_all(work()); });
#endif
}

task<> loop_over_what_nobody_awaits(weft::mutex& lock) {
#ifdef MISUSE
  // refused: Make it a coroutine
  return weft::parallel_for(0, 2, [&](int) { return lock.lock(); });
#else
  return weft::parallel_for(0, 2, [&](int) -> task<> { auto guard = co_await lock.lock(); });
#endif
}

task<> loop_over_sub_ranges_in_a_coroutine() {
#ifdef MISUSE
  // refused: Take one index or element
  return weft::parallel_for(0, 2, [](int, int) { return work(); });
#else
  return weft::parallel_for(0, 2, [](int) { return work(); });
#endif
}

task<> visit_with_what_nobody_awaits(weft::executor& pool, std::vector<int>& items) {
#ifdef MISUSE
  // refused: Make it a coroutine
  return weft::for_each(items, 2, [&](int) { return pool.spawn(work()); });
#else
  return weft::for_each(items, 2, [&](int) -> task<> { co_await pool.spawn(work()); });
#endif
}

task<> write_a_pointer(weft::io::stream& sink, const char* text) {
#ifdef MISUSE
  // refused: Pass std::string_view(text)
  return sink.write_all(text);
#else
  return sink.write_all(std::string_view(text));
#endif
}

task<> write_a_pointer_among_others(weft::io::stream& sink, const char* text) {
#ifdef MISUSE
  // refused: Pass std::string_view(text)
  return sink.write_all(text, "\n");
#else
  return sink.write_all(std::string_view(text), "\n");
#endif
}

task<> time_out_at_a_time() {
#ifdef MISUSE
  // refused: use with_deadline
  return weft::with_timeout(work(), weft::now());
#else
  return weft::with_deadline(work(), weft::now());
#endif
}

task<> give_a_duration_as_deadline() {
#ifdef MISUSE
  // refused: use with_timeout
  return weft::with_deadline(work(), std::chrono::seconds(1));
#else
  return weft::with_timeout(work(), std::chrono::seconds(1));
#endif
}
