#pragma once

#include <string>
#include <utility>

#include <weft/tls.hpp>

#include "authority.hpp"
#include "io/io_support.hpp"

namespace weft::testing::io_tests {

/// The root that the tests trust, and a certificate of its for localhost.
const identity& test_root();
const identity& test_server();

tls::client_options trusting(const identity& root = test_root());
tls::server_options presenting(const identity& own = test_server());

/// A client and a server that are connected, or how each one's handshake failed.
struct secured {
  secured() = default;

  tls::stream client;
  tls::stream server;
  failure client_failure;
  failure server_failure;
};

task<secured> secure(const tls::client_context& client, const tls::server_context& server,
                     std::pair<any_stream, any_stream> ends, std::string host = "localhost");

/// Over a `memory_stream`, with a byte sent each way, so that tickets and alerts have arrived.
task<secured> meet(const tls::client_context& client, const tls::server_context& server,
                   const char* host = "localhost");
task<secured> meet(const tls::client_options& client, const tls::server_options& server,
                   const char* host = "localhost");

/// With the usual certificates.
task<secured> secure_in_memory(memory_stream_options options = {});
task<secured> secure_on_loopback();

task<std::string> read_all(any_stream source);

}  // namespace weft::testing::io_tests
