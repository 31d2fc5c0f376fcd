// Periodic jobs after an overrun and an hour of retries, both in virtual time, and then a heartbeat
// on a real pool.

#include <chrono>
#include <iomanip>
#include <iostream>
#include <string_view>
#include <utility>

#include <weft/weft.hpp>

namespace {

using namespace std::chrono_literals;

/// A job that prints when each of its runs starts. Its first run takes 350 ms.
auto slow_starter(weft::test_executor& clock) {
  return [&clock, start = clock.now(), first = true]() mutable {
    std::cout << ' ' << (weft::now() - start) / 1ms;
    if (std::exchange(first, false)) clock.jump(350ms);
  };
}

void show_fixed_rate(std::string_view label, weft::missed_tick mode) {
  weft::test_executor clock;
  std::cout << "fixed rate, " << std::left << std::setw(9) << label;
  clock.schedule_at_fixed_rate(0ms, 100ms, slow_starter(clock), {.on_missed_tick = mode});
  clock.advance(600ms);
  std::cout << '\n';
}

void show_fixed_delay() {
  weft::test_executor clock;
  std::cout << std::left << std::setw(21) << "fixed delay";
  clock.schedule_with_fixed_delay(0ms, 100ms, slow_starter(clock));
  clock.advance(600ms);
  std::cout << '\n';
}

/// Stands for calls to a server that never comes back.
weft::task<> retry_with_backoff(int& attempts) {
  for (auto pause = 1s;; pause *= 2) {
    ++attempts;
    co_await weft::sleep_for(pause);
  }
}

void show_an_hour_of_retries() {
  weft::test_executor clock;
  const weft::time_point start = clock.now();
  int attempts = 0;
  try {
    clock.block_on(weft::with_timeout(retry_with_backoff(attempts), 1h));
  } catch (const weft::timeout_error&) {
    std::cout << "\nThe retries timed out after " << (clock.now() - start) / 1s << " s and "
              << attempts << " attempts\n";
  }
}

weft::task<int> send_heartbeats(int count) {
  weft::interval beat(20ms);
  int sent = 0;
  for (; sent < count; ++sent) co_await beat.tick();
  co_return sent;
}

}  // namespace

int main() {
  std::cout << "Start times in ms, for a period of 100 and a first run of 350:\n";
  show_fixed_rate("delay", weft::missed_tick::delay);
  show_fixed_rate("skip", weft::missed_tick::skip);
  show_fixed_rate("catch_up", weft::missed_tick::catch_up);
  show_fixed_delay();
  show_an_hour_of_retries();

  weft::work_stealing_pool pool({.threads = 1});
  weft::future<int> sent = pool.schedule_after(10ms, [] { return send_heartbeats(3); });
  std::cout << "A real pool sent " << sent.get() << " heartbeats\n";
}
