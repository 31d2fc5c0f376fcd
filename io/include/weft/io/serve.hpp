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
#include <weft/io/detail/call_and_await.hpp>
#include <weft/io/handle.hpp>
#include <weft/io/tcp.hpp>
#include <weft/io/unix.hpp>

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
using accepted_stream =
    await_result_t<decltype(std::declval<std::remove_cvref_t<Listener>&>().accept())>;

template <class Listener, class Base>
concept accepts_as =
    std::same_as<decltype(&std::remove_cvref_t<Listener>::accept), decltype(&Base::accept)>;

/// One that the server can drive through its descriptor.
template <class Listener>
concept socket_listener =
    accepts_as<Listener, io::tcp_listener> || accepts_as<Listener, io::unix_listener>;

template <class Handler, class... Args>
concept handles = awaitable<std::invoke_result_t<Handler&, Args...>>;

template <class Handler, class Stream>
concept connection_handler = handles<Handler, Stream, std::stop_token> || handles<Handler, Stream>;

/// A listener and its handler. A connection is the task that will handle it, not yet started.
class acceptor {
 public:
  virtual task<task<>> accept(std::stop_token draining) = 0;
  /// Does not wait. An empty task if none is queued, or if there is no way to tell.
  virtual task<> accept_queued(const std::stop_token& /*draining*/) { return {}; }
  virtual task<> close() = 0;

 protected:
  ~acceptor() = default;
};

task<> serve_connections(acceptor& source, io::serve_options options, std::stop_token drain);

using socket_handler = std::function<task<>(shared_descriptor, std::stop_token)>;

task<> serve_sockets(shared_descriptor listener, socket_handler handler, io::serve_options options,
                     std::stop_token drain);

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

/// For a listener of the user's own.
template <class Listener, class Handler>
class listener_adapter final : public acceptor {
 public:
  listener_adapter(Listener& listener, Handler& handler) noexcept
      : listener_(listener), handler_(handler) {}

  task<task<>> accept(std::stop_token draining) override {
    auto accepting = as_task(listener_.accept());
    auto accepted = co_await try_await(accepting);
    co_await propagate(accepted.take_status());
    co_return run_handler(handler_, accepted.take(), std::move(draining));
  }

  task<> close() override {
    return call_and_await([&] {
      if constexpr (requires { listener_.close(); }) return listener_.close();
    });
  }

 private:
  Listener& listener_;
  Handler& handler_;
};

/// `Listener` is a reference if it is borrowed.
template <class Listener, class Handler>
task<> run_server(Listener listener, Handler handler, io::serve_options options,
                  std::stop_token drain) {
  status ended;
  if constexpr (socket_listener<Listener>) {
    const auto start = [&handler](shared_descriptor accepted, std::stop_token draining) {
      return run_handler(handler,
                         handle_access::make<accepted_stream<Listener>>(std::move(accepted)),
                         std::move(draining));
    };
    task<> server = serve_sockets(handle_access::state(listener), start, options, std::move(drain));
    ended = co_await try_await(server);
  } else {
    listener_adapter source(listener, handler);
    task<> server = serve_connections(source, options, std::move(drain));
    ended = co_await try_await(server);
  }
  co_await propagate(ended);
}

}  // namespace weft::detail

namespace weft::io {

/// Accepts connections on `listener`, borrowed or moved in, and runs `handler(stream)` or
/// `handler(stream, draining)` for each, on the caller's executor. The one copy of `handler` may be
/// called on several threads at once, and lives until the last has ended.
///
/// The listener is a `tcp_listener`, a `unix_listener`, or any type with an `accept()` that can be
/// awaited for a stream, and cancelled without losing one. It may have a `close()`.
///
/// A handler's exception goes to the executor's `on_error` and spares the rest. Out of descriptors
/// or memory, it says so in the log and backs off. Any other failure to accept cancels the handlers
/// and is thrown.
///
/// When `drain` is stopped, it takes what is already in a socket's backlog, closes the listener,
/// stops the handlers' `draining` token, cancels those that outlast the grace period, and returns
/// normally.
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
