#include "tls_support.hpp"

#include <array>

namespace weft::testing::io_tests {
namespace {

task<> keep_stream(task<tls::stream> handshake, tls::stream& kept) { kept = co_await handshake; }

task<> write_then_read(tls::stream& end) {
  std::array<char, 1> room{};
  co_await end.write_all("?");
  co_await end.read_exactly(room);
}

}  // namespace

const identity& test_root() {
  static const identity made = identity::authority("test root");
  return made;
}

const identity& test_server() {
  static const identity made = test_root().issue({});
  return made;
}

tls::client_options trusting(const identity& root) { return {.roots = root.roots()}; }

tls::server_options presenting(const identity& own) {
  return {.certificates = {own.certificate()}};
}

task<secured> secure(const tls::client_context& client, const tls::server_context& server,
                     std::pair<any_stream, any_stream> ends, std::string host) {
  secured made;
  task<> connecting = keep_stream(tls::connect(client, std::move(ends.first), host), made.client);
  task<> accepting = keep_stream(tls::accept(server, std::move(ends.second)), made.server);
  auto both =
      co_await when_all(failure_of(std::move(connecting)), failure_of(std::move(accepting)));
  std::tie(made.client_failure, made.server_failure) = both;
  co_return made;
}

task<secured> meet(const tls::client_context& client, const tls::server_context& server,
                   const char* host) {
  task<secured> securing = secure(client, server, memory_stream::pair(), host);
  secured made = co_await securing;
  if (made.client.is_open() && made.server.is_open()) {
    co_await when_all(write_then_read(made.client), write_then_read(made.server));
  } else if (made.client
                 .is_open()) {  // In TLS 1.3 the client is done before the server has judged.
    made.client_failure = co_await failure_of(read_all(made.client));
  }
  co_return made;
}

task<secured> meet(const tls::client_options& client, const tls::server_options& server,
                   const char* host) {
  const tls::client_context connecting(client);
  const tls::server_context accepting(server);
  co_return co_await meet(connecting, accepting, host);
}

task<secured> secure_in_memory(memory_stream_options options) {
  const tls::client_context client(trusting());
  const tls::server_context server(presenting());
  task<secured> securing = secure(client, server, memory_stream::pair(options));
  co_return co_await securing;
}

task<secured> secure_on_loopback() {
  const tls::client_context client(trusting());
  const tls::server_context server(presenting());
  connection plain = co_await connect_on_loopback();
  task<secured> securing =
      secure(client, server, {std::move(plain.client), std::move(plain.server)});
  co_return co_await securing;
}

task<std::string> read_all(any_stream source) {
  buffered_reader reader(std::move(source));
  co_return co_await reader.read_to_end(1 << 26);
}

}  // namespace weft::testing::io_tests
