// A chat server. Try it with `nc 127.0.0.1 7008` in two terminals; /help lists the commands.
//
// Each room is a `broadcast`, so a client that stops reading holds up nobody. The settings are a
// `watch`. Each connection is one `select` loop, and its id is in every line that it logs.

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <exception>
#include <iostream>
#include <stop_token>
#include <utility>

#include <weft/io.hpp>
#include <weft/log_pattern.hpp>

#include "../serving.hpp"
#include "connection.hpp"

namespace chat {
namespace {

constexpr weft::task_local<std::uint64_t> request_id;

weft::task<> serve_until_signal(weft::io::tcp_listener listener) {
  weft::io::signal_set signals{SIGINT, SIGTERM};
  std::cout << "listening on " << listener.local_endpoint().to_string() << " with "
            << to_string(weft::io::current_backend()) << '\n'
            << std::flush;

  server shared;
  std::atomic<std::uint64_t> last_id = 0;
  const auto handler = [&](weft::io::tcp_stream stream, std::stop_token draining) -> weft::task<> {
    const std::uint64_t id = ++last_id;
    co_await request_id.with(id, serve_client(shared, id, std::move(stream), std::move(draining)));
  };
  // Only a client that does not read needs all of the grace period, and it is not worth more.
  const weft::io::serve_options options{.grace_period = std::chrono::seconds(1)};
  std::stop_source drain;
  co_await weft::when_all(weft::io::serve(listener, handler, options, drain.get_token()),
                          example::drain_on_signal(signals, drain));
}

}  // namespace
}  // namespace chat

int main(int argc, char** argv) try {
  if (argc > 3) {
    std::cerr << "usage: chat_server [PORT [ADDRESS]]\n";
    return 2;
  }
  auto listener = weft::io::tcp_listener::bind(argc > 2 ? argv[2] : "127.0.0.1",
                                               argc > 1 ? example::parse_port(argv[1]) : 7008);
  std::signal(SIGPIPE, SIG_IGN);  // The log may go to a pipe whose reader has left.
  spdlog::set_default_logger(spdlog::stderr_logger_mt("chat"));
  spdlog::set_formatter(weft::log_pattern("%T.%e [%*] %v", '*', chat::request_id));

  weft::work_stealing_pool pool({.name = "chat"});
  pool.spawn(chat::serve_until_signal(std::move(listener))).get();
} catch (const std::exception& error) {
  std::cerr << "chat_server: " << error.what() << '\n';
  return 1;
}
