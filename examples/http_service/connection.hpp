#pragma once

#include <stop_token>

#include <weft/io/tcp.hpp>

#include "access_log.hpp"
#include "options.hpp"
#include "routes.hpp"

namespace http_service {

/// What all connections share.
struct service {
  const options& limits;
  http_service::backend backend;
  access_log& log;
};

/// Answers the requests of one client in order. Once `draining` is stopped, it answers those that
/// have begun and closes.
weft::task<> serve_client(const service& shared, weft::io::tcp_stream stream,
                          std::stop_token draining);

}  // namespace http_service
