#include "support/sample_tasks.hpp"

#include <stdexcept>

#include <weft/coro/event.hpp>
#include <weft/coro/sleep.hpp>
#include <weft/coro/when_all.hpp>

namespace weft::testing {

tracker make_tracker() { return std::make_shared<const std::string>(100, 'x'); }

task<std::int64_t> fib(int n) {
  if (n < 2) co_return n;
  auto [a, b] = co_await when_all(fib(n - 1), fib(n - 2));
  co_return a + b;
}

task<> wait_for_ever(tracker /*held*/) {
  event never;
  co_await never.wait();
}

task<int> give_after(std::chrono::nanoseconds delay, int value) {
  co_await sleep_for(delay);
  co_return value;
}

task<> fail_after(std::chrono::nanoseconds delay, const char* what) {
  co_await sleep_for(delay);
  throw std::runtime_error(what);
}

task<std::string> outcome_of(task<> work) {
  try {
    co_await work;
    co_return "done";
  } catch (const cancelled_error&) {
    co_return "cancelled";
  } catch (const timeout_error&) {
    co_return "timed out";
  } catch (const channel_closed_error&) {
    co_return "closed";
  } catch (const std::exception& error) {
    co_return error.what();
  }
}

}  // namespace weft::testing
