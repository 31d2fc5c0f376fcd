// The calls that make a `tls::stream`.

#include <cerrno>
#include <memory>
#include <string>
#include <utility>

#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/sleep.hpp>
#include <weft/io/tcp.hpp>
#include <weft/tls/errors.hpp>
#include <weft/tls/serve.hpp>
#include <weft/tls/stream.hpp>

#include "client.hpp"
#include "connection.hpp"
#include "server.hpp"

namespace weft::detail {
namespace {

task<tls::stream> connect_over(std::shared_ptr<tls_client> client, io::any_stream transport,
                               tls_host host) {
  const auto place = std::make_shared<session_place>();
  place->client = client;
  place->server = host.text + " at " + transport.name();
  const auto connection = std::make_shared<tls_connection>(
      place, client->make_connection(host, *place), std::move(transport), host.text);
  auto made = stream_access::make<tls::stream>(connection);
  status ended = co_await try_await(connection->handshake());
  co_await propagate(ended);
  co_return made;
}

task<tls::stream> connect_by_tcp(std::shared_ptr<tls_client> client,
                                 task<io::tcp_stream> connecting, tls_host host) {
  status_or<io::tcp_stream> connected = co_await try_await(connecting);
  io::tcp_stream transport = co_await propagate(connected);
  task<tls::stream> securing =
      connect_over(std::move(client), std::move(transport), std::move(host));
  status_or<tls::stream> ended = co_await try_await(securing);
  co_return co_await propagate(ended);
}

std::shared_ptr<tls_connection> make_accepting(const std::shared_ptr<tls_server>& server,
                                               io::any_stream transport) {
  return std::make_shared<tls_connection>(server, server->make_connection(), std::move(transport),
                                          std::string());
}

/// The error of a timeout names the peer and the option, since it may well end in a log.
task<> handshake_within(tls_connection& connection, any_duration limit) {
  const timeout_scope timer(limit);
  status ended = co_await try_await(connection.handshake());
  if (ended.is_cancelled() && !timer.explain(ended).is_cancelled()) {
    const stream_use errors(&connection, "TLS handshake with", sides::none, false);
    ended = errors.failure({ETIMEDOUT, std::system_category()}, 0, "(handshake_timeout)");
  }
  co_await propagate(ended);
}

task<tls::stream> accept_over(std::shared_ptr<tls_server> server, io::any_stream transport) {
  const auto connection = make_accepting(server, std::move(transport));
  auto made = stream_access::make<tls::stream>(connection);
  status ended = co_await try_await(handshake_within(*connection, server->handshake_timeout()));
  co_await propagate(ended);
  co_return made;
}

/// As a health check or a port scan does. To a plain server that is no error either.
bool has_hung_up_unheard(tls_connection& connection, const status& failed) {
  if (failed.is_cancelled() || connection.inspect(std::mem_fn(&tls_engine::has_had_input))) {
    return false;
  }
  try {
    std::rethrow_exception(failed.error());
  } catch (const std::system_error& error) {
    return error.code() == tls::errc::truncated || error.code() == std::errc::connection_reset;
  } catch (...) {
    return false;
  }
}

}  // namespace

task<tls::stream> tls_connect(const tls::client_context& context, io::any_stream transport,
                              std::string_view host) {
  return connect_over(tls_access::state(context), std::move(transport), tls_host(host));
}

task<tls::stream> tls_accept(const tls::server_context& context, io::any_stream transport) {
  return accept_over(tls_access::state(context), std::move(transport));
}

task<> serve_tls_connection(const tls::server_context& context, io::any_stream transport,
                            std::function<task<>(tls::stream)> handler) {
  const std::shared_ptr<tls_server>& server = tls_access::state(context);
  const auto connection = make_accepting(server, std::move(transport));
  auto peer = stream_access::make<tls::stream>(connection);
  status ended = co_await try_await(handshake_within(*connection, server->handshake_timeout()));
  if (!ended.ok() && has_hung_up_unheard(*connection, ended)) co_return;
  co_await propagate(ended);

  const cancel_scope handling_scope;
  connection->lend(handling_scope);
  task<> handling = handler(std::move(peer));
  ended = co_await try_await(handling);
  if (connection->take_back()) {
    peer = stream_access::make<tls::stream>(connection);
    // The limit is for a client that has stopped reading.
    if (ended.ok())
      ended = co_await try_await(with_timeout(peer.close(), server->handshake_timeout()));
  }
  co_await propagate(ended);
}

}  // namespace weft::detail

namespace weft::tls {

task<stream> connect(const client_context& context, std::string_view host, int port) {
  detail::tls_host verified(host);
  return detail::connect_by_tcp(detail::tls_access::state(context),
                                io::tcp_stream::connect(host, port), std::move(verified));
}

}  // namespace weft::tls
