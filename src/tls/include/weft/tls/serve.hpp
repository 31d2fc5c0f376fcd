#pragma once

#include <functional>
#include <stop_token>
#include <type_traits>
#include <utility>

#include <weft/coro/task.hpp>
#include <weft/io/any_stream.hpp>
#include <weft/io/serve.hpp>
#include <weft/tls/context.hpp>
#include <weft/tls/stream.hpp>

namespace weft::detail {

task<> serve_tls_connection(const tls::server_context& context, io::any_stream transport,
                            std::function<task<>(tls::stream)> handler);

/// A handler for `io::serve` that begins with the handshake.
template <class Handler>
class tls_handler {
 public:
  tls_handler(tls::server_context context, Handler handler)
      : context_(std::move(context)), handler_(std::move(handler)) {}

  task<> operator()(io::any_stream transport, std::stop_token draining) {
    return serve_tls_connection(context_, std::move(transport),
                                [this, draining = std::move(draining)](tls::stream peer) {
                                  return run_handler(handler_, std::move(peer), draining);
                                });
  }

 private:
  tls::server_context context_;
  Handler handler_;
};

}  // namespace weft::detail

namespace weft::tls {

/// `io::serve`, for a handler that takes a `tls::stream`. Each handshake runs in its connection's
/// own task, within the context's `handshake_timeout`, and counts towards `max_connections`. One
/// that fails goes to `on_error`, unless the client hung up without sending a byte.
///
/// If a handler returns normally and has not passed its stream on, the stream is closed with
/// `close_notify`. If it throws or is cancelled, the peer sees a truncated stream.
///
/// Resumes on: the caller's executor.
/// Cancellation: cancels the handlers at once, waits for them and throws `cancelled_error`.
template <class Listener, class Handler>
  requires io::byte_stream<detail::accepted_stream<Listener>> &&
           detail::connection_handler<std::decay_t<Handler>, stream>
detail::marked_if_unsafe<task<>, Handler> serve(Listener&& listener, const server_context& context,
                                                Handler&& handler, io::serve_options options = {},
                                                const std::stop_token& drain = std::stop_token()) {
  using securing = detail::tls_handler<std::decay_t<Handler>>;
  return detail::run_server<Listener, securing>(std::forward<Listener>(listener),
                                                securing(context, std::forward<Handler>(handler)),
                                                options, drain);
}

}  // namespace weft::tls
