#pragma once

// What the echo server and the proxy have in common.

#include <charconv>
#include <chrono>
#include <csignal>
#include <iostream>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include <weft/io.hpp>

namespace example {

inline int parse_port(std::string_view text) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), port);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw std::invalid_argument("'" + std::string(text) + "' is not a port from 0 to 65535");
  }
  return port;
}

inline weft::task<> drain_on_signal(weft::io::signal_set& signals, std::stop_source& drain) {
  co_await signals.wait();
  drain.request_stop();
}

/// Serves until SIGINT or SIGTERM, and then gives open connections two seconds to finish.
template <class Handler>
weft::task<> serve_until_signal(weft::io::tcp_listener listener, Handler handler) {
  weft::io::signal_set signals{SIGINT, SIGTERM};
  const std::string_view backend = to_string(weft::io::current_backend());
  std::cout << "listening on " << listener.local_endpoint().to_string() << " with " << backend
            << '\n'
            << std::flush;

  std::stop_source drain;
  const weft::io::serve_options options{.max_connections = 100'000,
                                        .grace_period = std::chrono::seconds(2)};
  co_await weft::when_all(weft::io::serve(listener, handler, options, drain.get_token()),
                          drain_on_signal(signals, drain));
}

}  // namespace example
