#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>
#include <string>

#include <weft/coro/watch.hpp>
#include <weft/io.hpp>

#include "rooms.hpp"

namespace chat {

/// Any client may change these, for all.
struct settings {
  std::string motd = "/help lists the commands";
  std::chrono::milliseconds heartbeat{15'000};
};

/// What all connections share.
struct server {
  room_directory rooms;
  weft::watch<settings> config{settings()};
};

/// Talks to one client until it leaves or `draining` is stopped, and logs how that ended.
///
/// Each line to a client begins with "<name#id> " if someone said it, with "* " if it is news from
/// the server, or with "! " if it is a refusal.
weft::task<> serve_client(server& shared, std::uint64_t id, weft::io::tcp_stream stream,
                          std::stop_token draining);

}  // namespace chat
