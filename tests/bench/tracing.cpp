// The same work with tracing off and on.

#include <functional>
#include <string>

#include <weft/weft.hpp>

#include "echo.hpp"
#include "harness.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

comparison off_and_on(const std::string& name, const char* unit,
                      const std::function<double()>& measure) {
  const auto traced = [measure] {
    weft::start_tracing();
    const double cost = measure();
    weft::stop_tracing();
    return cost;
  };
  return {"tracing: " + name, unit, {{"weft", measure}, {"weft, tracing", traced}}};
}

/// Long enough to go round the rings, as a service does that leaves tracing on.
echo_figures long_echo() { return measure_echo(weft_echo_server(1), 64, 200'000); }

/// The worst case: nothing but waits and wake-ups.
double nanoseconds_a_round_trip() {
  constexpr int round_trips = 500'000;
  weft::channel<int> requests(1);
  weft::channel<int> replies(1);
  const auto serve = [&]() -> weft::task<> {
    for (int i = 0; i < round_trips; ++i) {
      co_await requests.receive();
      co_await replies.send(i);
    }
  };
  const auto ask = [&]() -> weft::task<> {
    for (int i = 0; i < round_trips; ++i) {
      co_await requests.send(i);
      co_await replies.receive();
    }
  };
  weft::work_stealing_pool pool({.threads = 1});
  const stopwatch watch;
  weft::future<> server = pool.spawn(serve());
  pool.spawn(ask()).get();
  server.get();
  return watch.nanoseconds() / round_trips;
}

}  // namespace

void add_tracing(suite& all) {
  all.push_back(off_and_on("fib(34)", "ms", [] { return time_fib(34, workers); }));
  all.push_back(off_and_on("echo", "ns", [] { return long_echo().nanoseconds_each; }));
  all.push_back(
      off_and_on("echo, server's CPU", "ns", [] { return long_echo().server_nanoseconds_each; }));
  all.push_back(off_and_on("request and reply", "ns", nanoseconds_a_round_trip));
}

}  // namespace bench
