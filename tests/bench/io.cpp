#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <weft/io.hpp>

#include "asio_peer.hpp"
#include "echo_client.hpp"
#include "harness.hpp"

namespace bench {
namespace {

weft::task<> echo(weft::io::tcp_stream client) {
  std::array<char, 1024> data{};
  for (;;) {
    const std::size_t size = co_await client.read_some(data);
    if (size == 0) co_return;
    co_await client.write_all(std::span(data).first(size));
  }
}

weft::task<> accept_all(weft::io::tcp_listener& listener, int connections, weft::scope& clients) {
  for (int i = 0; i < connections; ++i) {
    weft::io::tcp_stream client = co_await listener.accept();
    clients.spawn(echo(std::move(client)));
  }
}

echo_server weft_server(int threads) {
  return [threads](int fd, int connections) {
    weft::work_stealing_pool pool({.threads = threads});
    auto listener = weft::io::tcp_listener::adopt(fd);
    const auto body = [&](weft::scope& all) { return accept_all(listener, connections, all); };
    pool.spawn(weft::with_scope(body)).get();
  };
}

constexpr int round_trips = 60'000;

contender echo_cost(std::string name, const echo_server& server, int connections,
                    double echo_figures::* figure = &echo_figures::nanoseconds_each) {
  return {std::move(name), [=] { return measure_echo(server, connections, round_trips).*figure; }};
}

/// The cost of ten round trips, so that growth in proportion reads as 10.
double tenfold_echo_cost(int connections) {
  return 10 * measure_echo(weft_server(1), connections, 10 * round_trips).nanoseconds_each;
}

constexpr std::int64_t block_bytes = std::int64_t{64} * 1024;
constexpr std::int64_t blocks = 2048;

/// A nameless file in the page cache.
std::shared_ptr<std::FILE> make_cached_file() {
  std::shared_ptr<std::FILE> file(std::tmpfile(), [](std::FILE* open) {
    if (open != nullptr) static_cast<void>(std::fclose(open));
  });
  checked_call(file == nullptr ? -1 : 0, "tmpfile");
  const std::vector<char> block(block_bytes, 'x');
  for (std::int64_t i = 0; i < blocks; ++i) {
    check(::write(::fileno(file.get()), block.data(), block.size()), block_bytes);
  }
  return file;
}

weft::task<std::int64_t> read_blocks(weft::io::file source) {
  std::vector<char> block(block_bytes);
  std::int64_t total = 0;
  for (std::int64_t i = 0; i < blocks; ++i) {
    const std::size_t size = co_await source.read_some_at(i * block_bytes, block);
    total += static_cast<std::int64_t>(size);
  }
  co_return total;
}

double read_with_weft() {
  const auto file = make_cached_file();
  weft::work_stealing_pool pool({.threads = workers});
  auto source = weft::io::file::adopt(::dup(::fileno(file.get())));
  return time_checked([&] { return pool.spawn(read_blocks(std::move(source))).get(); },
                      blocks * block_bytes);
}

double read_with_pread() {
  const auto file = make_cached_file();
  std::vector<char> block(block_bytes);
  const auto work = [&] {
    std::int64_t total = 0;
    for (std::int64_t i = 0; i < blocks; ++i) {
      total += ::pread(::fileno(file.get()), block.data(), block.size(), i * block_bytes);
    }
    return total;
  };
  return time_checked(work, blocks * block_bytes);
}

}  // namespace

void add_io(suite& all) {
  for (const int connections : {64, 1000}) {
    all.push_back({"echo: a round trip, " + std::to_string(connections) + " connections",
                   "ns",
                   {echo_cost("weft", weft_server(1), connections),
                    echo_cost("Asio", with_asio::echo, connections),
                    echo_cost("bare io_uring", echo_on_bare_ring, connections),
                    echo_cost("weft, 2 workers", weft_server(workers), connections),
                    {"weft, 10x the size", [=] { return tenfold_echo_cost(connections); }}}});
  }
  const auto p99 = &echo_figures::p99_microseconds;
  all.push_back(
      {"echo: 99th percentile, 64 connections",
       "us",
       {echo_cost("weft", weft_server(1), 64, p99), echo_cost("Asio", with_asio::echo, 64, p99),
        echo_cost("weft, 2 workers", weft_server(workers), 64, p99)}});
  all.push_back({"file: 128 MiB from the cache, 64 KiB a read",
                 "ms",
                 {{"weft", read_with_weft}, {"pread", read_with_pread}}});
}

}  // namespace bench
