// What is no arm of `select`, each beside the twin that its message recommends.

#include <sys/select.h>

#include <chrono>
#include <coroutine>

#include <weft/coro/select.hpp>
#include <weft/coro/semaphore.hpp>
#include <weft/coro/sleep.hpp>
#include <weft/coro/when_any.hpp>
#include <weft/executor.hpp>
#include <weft/io/stream.hpp>

using weft::task;

task<> work();

constexpr std::chrono::seconds soon(1);

task<> select_a_task() {
#ifdef MISUSE
  // refused: use when_any
  co_await weft::select(work(), weft::sleep_for(soon));
#else
  co_await weft::when_any(work(), weft::sleep_for(soon));
#endif
}

task<> select_a_future(weft::future<int>& pending) {
#ifdef MISUSE
  // refused: or a future's ready()
  co_await weft::select(pending, weft::sleep_for(soon));
#else
  co_await weft::select(pending.ready(), weft::sleep_for(soon));
#endif
}

task<> select_a_write(weft::io::stream& sink) {
#ifdef MISUSE
  // refused: use when_any
  co_await weft::select_biased(weft::sleep_for(soon), sink.write_all("text"));
#else
  co_await weft::when_any(weft::sleep_for(soon), sink.write_all("text"));
#endif
}

task<> select_a_foreign_awaitable(std::suspend_never foreign) {
#ifdef MISUSE
  // refused: use when_any
  co_await weft::select(foreign, weft::sleep_for(soon));
#else
  co_await weft::when_any(foreign, weft::sleep_for(soon));
#endif
}

task<> select_a_guarded_task(bool enabled) {
#ifdef MISUSE
  // refused: use when_any
  co_await weft::select(weft::only_if(enabled, work()), weft::sleep_for(soon));
#else
  if (enabled) co_await weft::when_any(work(), weft::sleep_for(soon));
#endif
}

task<> select_a_guarded_future(bool enabled, weft::future<int>& pending) {
#ifdef MISUSE
  // refused: use when_any
  co_await weft::select(weft::only_if(enabled, pending), weft::sleep_for(soon));
#else
  co_await weft::select(weft::only_if(enabled, pending.ready()), weft::sleep_for(soon));
#endif
}

task<> borrow_a_temporary_future(weft::executor& pool) {
#ifdef MISUSE
  // refused: Name the future first
  co_await pool.spawn(work()).ready();
#else
  const weft::future<> named = pool.spawn(work());
  co_await named.ready();
#endif
}

task<> forget_to_await_a_select() {
  co_await work();
#ifdef MISUSE
  // refused: nothing happens until you co_await it
  weft::select(weft::sleep_for(soon));
#else
  co_await weft::select(weft::sleep_for(soon));
#endif
}

// The other tests read weft's headers precompiled, which hides their warnings.
task<> select_without_a_warning(weft::semaphore& permits, weft::time_point due) {
  co_await weft::select(permits.acquire(), weft::sleep_until(due));
}

int call_the_posix_function(int count, fd_set& readable) {
  using namespace weft;
  return select(count, &readable, nullptr, nullptr, nullptr);
}
