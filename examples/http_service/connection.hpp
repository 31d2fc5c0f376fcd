#pragma once

#include <stop_token>
#include <string_view>

#include <weft/io/tcp.hpp>

#include "access_log.hpp"
#include "options.hpp"
#include "routes.hpp"
#include "tls_acceptor.hpp"

namespace http_service {

/// What all connections share.
struct service {
  const options& limits;
  http_service::backend backend;
  access_log& log;
  tls_acceptor* tls;  // Null for plain HTTP.

  [[nodiscard]] std::string_view scheme() const { return tls != nullptr ? "https" : "http"; }
};

/// Answers the requests of one client in order. Once `draining` is stopped, it answers those that
/// have begun and closes. Throws if a TLS handshake fails, unless the client has just left.
weft::task<> serve_client(const service& shared, weft::io::tcp_stream socket,
                          std::stop_token draining);

}  // namespace http_service
