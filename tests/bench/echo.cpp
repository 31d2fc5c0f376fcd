#include "echo.hpp"

#include <array>
#include <atomic>
#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include <weft/io.hpp>

#include "beside_tokio.hpp"

namespace bench {
namespace {

weft::task<> echo(weft::io::tcp_stream client, bool answers_once) {
  std::array<char, 1024> data{};
  for (;;) {
    const std::size_t size = co_await client.read_some(data);
    if (size == 0) co_return;
    co_await client.write_all(std::span(data).first(size));
    if (answers_once) co_return;
  }
}

constexpr int round_trips = 60'000;
constexpr int short_connections = 8'000;

/// The cost of ten round trips, so that growth in proportion reads as 10.
double tenfold_echo_cost(int connections) {
  return 10 * measure_echo(weft_echo_server(1), connections, 10 * round_trips).nanoseconds_each;
}

struct named_server {
  const char* name;
  echo_server server;
};

using traffic = std::function<echo_figures(const echo_server&)>;

/// A comparison for each of the figures, the first of which is the time of a request.
suite compare_servers(const std::string& name, const traffic& measure,
                      const std::vector<named_server>& servers) {
  const auto rows = [&](const char* suffix, const char* unit, double echo_figures::* figure) {
    comparison made{name + suffix, unit, {}};
    for (const named_server& each : servers) {
      made.contenders.push_back({each.name, [=] { return measure(each.server).*figure; }});
    }
    return made;
  };
  return {rows("", "ns", &echo_figures::nanoseconds_each),
          rows(", p99", "us", &echo_figures::p99_microseconds),
          rows(", server's CPU", "ns", &echo_figures::server_nanoseconds_each)};
}

}  // namespace

echo_server weft_echo_server(int threads) {
  return [threads](echo_service service) {
    weft::work_stealing_pool pool({.threads = threads});
    std::stop_source drain;
    std::atomic<int> accepted{0};
    const auto handler = [&](weft::io::tcp_stream client) {
      if (++accepted == service.connections) drain.request_stop();
      return echo(std::move(client), service.answers_once);
    };
    const weft::io::serve_options patient{.grace_period = std::chrono::hours(1)};
    auto listener = weft::io::tcp_listener::adopt(service.listener);
    pool.spawn(weft::io::serve(listener, handler, patient, drain.get_token())).get();
  };
}

void add_echo(suite& all) {
  const std::vector<named_server> on_one_thread{{"weft", weft_echo_server(1)},
                                                {"Asio", asio_echo_server(1)},
                                                {"bare io_uring", echo_on_bare_ring}};
  const std::vector<named_server> on_a_pool{
      {"weft", weft_echo_server(workers)},
      {"tokio", tokio_echo_server(workers)},
      {"Asio, a context each", asio_echo_server(workers)},
      {"Asio, one context", asio_shared_echo_server(workers)}};
  const auto add = [&](const suite& more) { all.insert(all.end(), more.begin(), more.end()); };
  for (const int connections : {64, 1000}) {
    const std::string count = std::to_string(connections);
    const traffic lasting = [=](const echo_server& server) {
      return measure_echo(server, connections, round_trips);
    };
    suite alone =
        compare_servers("echo: one thread, " + count + " clients", lasting, on_one_thread);
    alone.front().contenders.push_back(
        {"weft, 10x the size", [=] { return tenfold_echo_cost(connections); }});
    add(alone);
    add(compare_servers("echo: a pool, " + count + " clients", lasting, on_a_pool));
  }
  const traffic passing = [](const echo_server& server) {
    return measure_short_connections(server, 64, short_connections);
  };
  add(compare_servers("echo: short connections", passing, on_a_pool));
}

}  // namespace bench
