#pragma once

// What the echo server and the proxy have in common.

#include <atomic>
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
    throw std::invalid_argument('\'' + std::string(text) + "' is not a port from 0 to 65535");
  }
  return port;
}

inline weft::task<> drain_on_signal(weft::io::signal_set& signals, std::stop_source& drain) {
  co_await signals.wait();
  drain.request_stop();
}

/// Serves until SIGINT or SIGTERM, and then gives open connections two seconds to finish. Throws
/// `std::runtime_error` if that was not enough.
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
  std::atomic<bool> timed_out = false;  // `serve` returns normally either way.
  const auto watched = [&](weft::io::tcp_stream peer) -> weft::task<> {
    try {
      co_await handler(std::move(peer));
    } catch (const weft::cancelled_error&) {
      timed_out = true;
      throw;
    }
  };
  co_await weft::when_all(weft::io::serve(listener, watched, options, drain.get_token()),
                          drain_on_signal(signals, drain));
  if (timed_out) {
    throw std::runtime_error("the drain timed out and cancelled the remaining connections");
  }
}

}  // namespace example
