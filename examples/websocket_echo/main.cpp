// Sends back each WebSocket message. Beast speaks the protocol, on weft's sockets and threads. Try
// it with `python3 -m websockets ws://127.0.0.1:7008`.

#include <CLI/CLI.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket.hpp>

#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <stop_token>
#include <string>
#include <utility>

#include <weft/asio.hpp>
#include <weft/io.hpp>

#include "../serving.hpp"

namespace {

namespace beast = boost::beast;
using websocket = beast::websocket::stream<weft::asio_stream, /*deflateSupported=*/false>;

weft::task<> echo_messages(websocket& peer) {
  for (beast::flat_buffer message;; message.clear()) {
    co_await peer.async_read(message, weft::use_task);
    peer.text(peer.got_text());
    co_await peer.async_write(message.data(), weft::use_task);
  }
}

/// Beast lets a close overlap a read and a write, which then end too.
weft::task<> close_on_drain(websocket& peer, std::stop_token draining) {
  weft::event drain;
  const std::stop_callback notify(std::move(draining), [&drain] { drain.set(); });
  co_await drain.wait();
  co_await peer.async_close(beast::websocket::close_code::going_away, weft::use_task);
}

weft::task<> serve_websocket(weft::io::tcp_stream socket, std::stop_token draining,
                             std::size_t max_message) {
  socket.set_no_delay(true);
  websocket peer(std::move(socket));
  peer.set_option(beast::websocket::stream_base::timeout::suggested(beast::role_type::server));
  peer.read_message_max(max_message);
  try {
    co_await peer.async_accept(weft::use_task);
    co_await weft::when_all(echo_messages(peer), close_on_drain(peer, std::move(draining)));
  } catch (const boost::system::system_error&) {  // NOLINT(bugprone-empty-catch)
    // The client has left, or has been told what it did wrong.
  }
}

weft::task<> serve_websockets(weft::executor& pool, weft::io::tcp_listener listener,
                              std::size_t max_message, std::chrono::seconds grace_period) {
  weft::io::signal_set signals{SIGINT, SIGTERM};
  std::cout << "listening on " << listener.local_endpoint().to_string() << '\n' << std::flush;
  std::stop_source drain;
  const auto handler = [&](weft::io::tcp_stream socket, std::stop_token draining) -> weft::task<> {
    weft::strand alone(pool);  // `got_text` must not run beside a step of the close.
    co_await alone.run(serve_websocket, std::move(socket), std::move(draining), max_message);
  };
  const weft::io::serve_options options{.grace_period = grace_period};
  co_await weft::when_all(weft::io::serve(listener, handler, options, drain.get_token()),
                          example::drain_on_signal(signals, drain));
}

}  // namespace

int main(int argc, char** argv) try {
  std::string address = "127.0.0.1";
  std::uint16_t port = 7008;
  std::uint32_t max_message = 1U << 20U;
  std::uint32_t grace_period = 2;
  CLI::App app("Sends back each WebSocket message.");
  app.option_defaults()->always_capture_default();
  app.add_option("--address", address, "The address to listen on");
  app.add_option("--port", port, "The port, or 0 for any");
  app.add_option("--max-message", max_message, "The most bytes in one message")
      ->check(CLI::PositiveNumber);
  app.add_option("--grace-period", grace_period,
                 "The seconds that clients get to close at the end");
  CLI11_PARSE(app, argc, argv);

  weft::work_stealing_pool pool({.name = "websocket"});
  auto listener = weft::io::tcp_listener::bind(address, port);
  pool.spawn(serve_websockets(pool, std::move(listener), max_message,
                              std::chrono::seconds(grace_period)))
      .get();
} catch (const std::exception& error) {
  std::cerr << "websocket_echo: " << error.what() << '\n';
  return 1;
}
