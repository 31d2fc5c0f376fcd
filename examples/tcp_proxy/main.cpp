// Forwards each connection to another address. A copy reads only when its last write has ended, so
// a slow side slows the other down and memory stays flat.

#include <exception>
#include <iostream>
#include <string>
#include <utility>

#include <weft/io.hpp>

#include "../serving.hpp"

namespace {

using weft::io::tcp_stream;

weft::task<> pump(tcp_stream& from, tcp_stream& to) {
  to.set_no_delay(true);
  co_await weft::io::copy(from, to);
  to.shutdown_write();  // The other direction goes on.
}

weft::task<> forward(tcp_stream client, const std::string& host, int port) {
  tcp_stream server;
  try {
    server = co_await weft::with_timeout(tcp_stream::connect(host, port), std::chrono::seconds(10));
    co_await weft::when_all(pump(client, server), pump(server, client));
  } catch (...) {
    // With a plain close, the side that is left would take a broken transfer for a whole one.
    client.abort();
    server.abort();
    throw;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4 || argc > 5) {
    std::cerr << "usage: tcp_proxy PORT TARGET_HOST TARGET_PORT [ADDRESS]\n";
    return 2;
  }
  const std::string host = argv[2];
  const int port = example::parse_port(argv[3]);
  const auto handler = [&](tcp_stream client) { return forward(std::move(client), host, port); };
  auto listener =
      weft::io::tcp_listener::bind(argc > 4 ? argv[4] : "127.0.0.1", example::parse_port(argv[1]));
  weft::work_stealing_pool pool({.name = "proxy"});
  pool.spawn(example::serve_until_signal(std::move(listener), handler)).get();
} catch (const std::exception& error) {
  std::cerr << "tcp_proxy: " << error.what() << '\n';
  return 1;
}
