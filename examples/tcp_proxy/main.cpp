// Forwards each connection to another address. A copy reads only when its last write has ended, so
// a slow side slows the other down and memory stays flat.

#include <sys/socket.h>

#include <atomic>
#include <exception>
#include <iostream>
#include <string>
#include <system_error>
#include <utility>

#include <weft/io.hpp>

#include "../serving.hpp"

namespace {

using weft::io::tcp_stream;

/// A write that meets a reset takes the error, and leaves the socket's reader a plain end.
bool refuses_writes(const tcp_stream& socket) {
  return ::send(socket.native_handle(), "", 0, MSG_NOSIGNAL | MSG_DONTWAIT) < 0;
}

weft::task<> pump(tcp_stream& from, tcp_stream& to, std::atomic<bool>& one_has_ended) {
  to.set_no_delay(true);
  co_await weft::io::copy(from, to);
  // In this order: the other direction shuts `from` down only after it has set the flag.
  const bool is_shut = refuses_writes(from);
  if (!one_has_ended.exchange(true) && is_shut) {
    throw std::system_error(std::make_error_code(std::errc::connection_reset),
                            from.remote_endpoint().to_string());
  }
  to.shutdown_write();  // The other direction goes on.
}

weft::task<> forward(tcp_stream client, const std::string& host, int port) {
  tcp_stream server;
  std::atomic<bool> one_has_ended = false;
  try {
    server = co_await weft::with_timeout(tcp_stream::connect(host, port), std::chrono::seconds(10));
    co_await weft::when_all(pump(client, server, one_has_ended),
                            pump(server, client, one_has_ended));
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
