#include "connection.hpp"

#include <fmt/chrono.h>
#include <sys/socket.h>

#include <array>
#include <chrono>
#include <string>
#include <system_error>
#include <utility>

#include <weft/weft.hpp>

#include "request_line.hpp"
#include "request_parser.hpp"

namespace http_service {
namespace {

class connection {
 public:
  /// `stream` is the socket `descriptor`, or TLS over it.
  connection(const service& shared, weft::io::any_stream stream, int descriptor, std::string peer,
             std::stop_token draining)
      : shared_(shared),
        stream_(std::move(stream)),
        descriptor_(descriptor),
        draining_(std::move(draining)),
        peer_(std::move(peer)) {}

  weft::task<> run() {
    for (bool keep_alive = true; keep_alive;) {
      const bool begun = co_await wait_for_request();
      if (!begun) {
        if (shared_.tls != nullptr) co_await end_output();
        co_return;
      }
      keep_alive = co_await answer_request();
    }
    // Closing with unread input sends a reset, which can wipe out the answer before it is read.
    co_await end_output();
    co_await weft::with_timeout(discard_input(), shared_.limits.linger_time);
  }

 private:
  /// Over TLS this sends `close_notify`, which a failure or a cancellation therefore leaves out.
  weft::task<> end_output() {
    return weft::with_timeout(stream_.shutdown_write(), shared_.limits.response_timeout);
  }

  /// False if the client closes, or is idle for too long.
  weft::task<bool> wait_for_request() {
    if (begins_request(input_)) co_return true;
    try {
      co_return co_await weft::with_timeout(
          weft::with_stop_token(receive_until_request(), draining_), shared_.limits.idle_timeout);
    } catch (const weft::timeout_error&) {
      co_return false;
    } catch (const weft::cancelled_error&) {
      if (!draining_.stop_requested()) throw;
    }
    try {  // A request may be on its way.
      co_return co_await weft::with_timeout(receive_until_request(),
                                            shared_.limits.drain_idle_timeout);
    } catch (const weft::timeout_error&) {
      co_return false;
    }
  }

  /// Empty lines leave the connection idle. False at the end of the stream.
  weft::task<bool> receive_until_request() {
    bool more = true;
    while (more && !begins_request(input_)) more = co_await receive();
    co_return more;
  }

  /// True if another request may follow.
  weft::task<bool> answer_request() {
    request asked;
    asked.scheme = shared_.scheme();
    response answer;
    bool keep_alive = false;
    try {
      co_await read_in_time(asked);
      answer = co_await route(asked, shared_.backend);
      keep_alive = asked.keep_alive && (!draining_.stop_requested() || next_request_has_begun());
    } catch (const refusal& refused) {
      answer = refused.answer();
    }
    shared_.log.add(peer_, asked, answer);
    const std::string bytes = answer.serialize(asked, keep_alive);
    co_await weft::with_timeout(stream_.write_all(bytes), shared_.limits.response_timeout);
    co_return keep_alive;
  }

  /// One deadline covers the whole request, so a trickle of bytes does not extend it.
  weft::task<> read_in_time(request& into) {
    const std::chrono::milliseconds limit = shared_.limits.request_timeout;
    try {
      co_await weft::with_timeout(read(into), limit);
    } catch (const weft::timeout_error&) {
      throw refusal(request_timeout, fmt::format("the request took over {}", limit));
    }
  }

  weft::task<> read(request& into) {
    request_parser parser(into, shared_.limits.max_bytes);
    while (!parser.consume(input_)) {
      if (std::exchange(into.expects_continue, false)) {
        co_await stream_.write_all("HTTP/1.1 100 Continue\r\n\r\n");
      }
      const bool more = co_await receive();
      if (!more) throw refusal(bad_request, "the request was cut short");
    }
  }

  weft::task<> discard_input() {
    for (bool more = true; more;) {
      input_.clear();
      more = co_await receive();
    }
  }

  /// Adds to `input_`. False at the end of the stream.
  weft::task<bool> receive() {
    const std::size_t count = co_await stream_.read_some(buffer_);
    input_.append(buffer_.data(), count);
    was_buffer_filled_ = count == buffer_.size();
    co_return count > 0;
  }

  /// Looks at what the kernel holds too, without waiting.
  bool next_request_has_begun() {
    if (begins_request(input_)) return true;
    if (shared_.tls != nullptr) {
      // What a record holds shows only when it is read, so any that may be waiting counts.
      return was_buffer_filled_ ||
             ::recv(descriptor_, buffer_.data(), 1, MSG_DONTWAIT | MSG_PEEK) > 0;
    }
    const ssize_t count = ::recv(descriptor_, buffer_.data(), buffer_.size(), MSG_DONTWAIT);
    if (count > 0) input_.append(buffer_.data(), static_cast<std::size_t>(count));
    return begins_request(input_);
  }

  const service& shared_;
  weft::io::any_stream stream_;
  int descriptor_;
  std::stop_token draining_;
  std::string peer_;
  std::string input_;  // Received, and not yet parsed.
  std::array<char, 8192> buffer_{};
  bool was_buffer_filled_ = false;
};

}  // namespace

weft::task<> serve_client(const service& shared, weft::io::tcp_stream socket,
                          std::stop_token draining) {
  socket.set_no_delay(true);
  const int descriptor = socket.native_handle();
  std::string peer = socket.remote_endpoint().to_string();
  weft::io::any_stream stream;
  if (shared.tls != nullptr) {
    stream = co_await shared.tls->accept(std::move(socket));
    if (!stream.is_open()) co_return;
  } else {
    stream = std::move(socket);
  }

  // A client that falls silent or goes away is no fault of the service, and is not logged. Nor is
  // one that leaves out `close_notify`: HTTP itself shows whether a request is whole.
  // NOLINTBEGIN(bugprone-empty-catch)
  try {
    connection client(shared, std::move(stream), descriptor, std::move(peer), std::move(draining));
    co_await client.run();
  } catch (const weft::timeout_error&) {
  } catch (const std::system_error&) {
  }
  // NOLINTEND(bugprone-empty-catch)
}

}  // namespace http_service
