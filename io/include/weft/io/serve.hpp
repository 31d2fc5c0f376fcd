#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <type_traits>
#include <utility>

#include <weft/coro/duration.hpp>
#include <weft/coro/task.hpp>
#include <weft/io/handle.hpp>

namespace weft::io {

struct serve_options {
  /// Handlers that run at once. Further connections wait in the listener's backlog.
  std::int64_t max_connections = 10'000;
  /// How long handlers may go on once a drain has begun.
  any_duration grace_period = std::chrono::seconds(10);
};

}  // namespace weft::io

namespace weft::detail {

template <class Listener>
using accepted_stream = typename std::remove_reference_t<Listener>::stream_type;

template <class Handler, class... Args>
concept handles = awaitable<std::invoke_result_t<Handler&, Args...>>;

template <class Handler, class Stream>
concept connection_handler = handles<Handler, Stream, std::stop_token> || handles<Handler, Stream>;

using erased_handler = std::function<task<>(shared_descriptor, std::stop_token)>;

task<> serve_connections(shared_descriptor listener, erased_handler handler,
                         io::serve_options options, std::stop_token drain);

template <class Handler, class Stream>
task<> run_handler(Handler& handler, Stream connection, std::stop_token draining) {
  auto running = [&] {
    if constexpr (handles<Handler, Stream, std::stop_token>) {
      return as_task(std::invoke(handler, std::move(connection), std::move(draining)));
    } else {
      return as_task(std::invoke(handler, std::move(connection)));
    }
  }();
  auto ended = co_await try_await(running);
  static_cast<void>(co_await propagate(ended));
}

/// `Listener` is a reference if it is borrowed.
template <class Listener, class Handler>
task<> run_server(Listener listener, Handler handler, io::serve_options options,
                  std::stop_token drain) {
  const auto start = [&handler](shared_descriptor accepted, std::stop_token draining) {
    return run_handler(handler, handle_access::make<accepted_stream<Listener>>(std::move(accepted)),
                       std::move(draining));
  };
  task<> server =
      serve_connections(handle_access::state(listener), start, options, std::move(drain));
  status ended = co_await try_await(server);
  co_await propagate(ended);
}

}  // namespace weft::detail

namespace weft::io {

/// Accepts connections on a `tcp_listener` or `unix_listener`, borrowed or moved in, and runs
/// `handler(stream)` or `handler(stream, draining)` for each, on the caller's executor. The one
/// copy of `handler` may be called on several threads at once, and lives until the last has ended.
///
/// A handler's exception goes to the executor's `on_error` and spares the rest. Out of descriptors
/// or memory, it says so in the log and backs off. Any other failure to accept cancels the handlers
/// and is thrown.
///
/// When `drain` is stopped, it takes what is already in the backlog, closes the listener, stops the
/// handlers' `draining` token, cancels those that outlast the grace period, and returns normally.
///
/// Resumes on: the caller's executor.
/// Cancellation: cancels the handlers at once, waits for them and throws `cancelled_error`.
template <class Listener, class Handler>
  requires detail::connection_handler<std::decay_t<Handler>, detail::accepted_stream<Listener>>
detail::marked_if_unsafe<task<>, Handler> serve(Listener&& listener, Handler&& handler,
                                                serve_options options = {},
                                                const std::stop_token& drain = std::stop_token()) {
  return detail::run_server<Listener, std::decay_t<Handler>>(
      std::forward<Listener>(listener), std::forward<Handler>(handler), options, drain);
}

}  // namespace weft::io
