#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <weft/coro/task.hpp>
#include <weft/io/any_stream.hpp>
#include <weft/io/byte_stream.hpp>
#include <weft/io/endpoint.hpp>
#include <weft/tls/context.hpp>

struct ssl_st;  // OpenSSL's SSL.

namespace weft::tls {

/// A TLS connection, from `connect`, `accept` or `serve`. One reader and one writer may use it at
/// once, from any executors.
///
/// `read_some` returns 0 only after the peer's `close_notify`; any other end is `errc::truncated`.
/// `shutdown_write` sends ours. So does `close`, which then gives the peer a second to close
/// too, since a socket that is closed with input to come may lose its output. A peer that has
/// stopped reading can hold either up, like any write. The destructor cannot wait, and sends
/// nothing.
///
/// Resumes on: the caller's executor.
/// Cancellation: a read loses no byte. A write, even `write_some`, throws with the number of bytes
/// that it has taken in `bytes_transferred()`. Up to 64 KiB of those may be unsent; they go out
/// first with the next write, even an empty one, or with `shutdown_write` or `close`.
class stream : public io::any_stream {
 public:
  stream() noexcept = default;

  /// Closes without `close_notify`, so that the peer cannot take what it has for the whole.
  void abort() noexcept;

  // These throw `std::logic_error` if it is default-constructed or moved from.

  /// The application protocol that was agreed on, or empty.
  [[nodiscard]] std::string alpn() const;
  /// The host name that the client asked for (SNI), or empty. On a server it is the client's word.
  [[nodiscard]] std::string server_name() const;
  /// The subject of the peer's certificate, as in "CN=alice,O=Example", or empty without one.
  [[nodiscard]] std::string peer_subject() const;
  [[nodiscard]] bool is_resumed() const;
  /// Nothing unless it runs over TCP.
  [[nodiscard]] std::optional<io::endpoint> remote_endpoint() const;

  /// For what else OpenSSL can tell. Use it only while no call is pending, and not for I/O.
  [[nodiscard]] ssl_st* native_handle() const;
};

}  // namespace weft::tls

namespace weft::detail {

task<tls::stream> tls_connect(const tls::client_context& context, io::any_stream transport,
                              std::string_view host);
task<tls::stream> tls_accept(const tls::server_context& context, io::any_stream transport);

}  // namespace weft::detail

namespace weft::tls {

// These take over `transport`, set TCP_NODELAY if it is TCP, and close it if they fail. A failed
// handshake is a `std::system_error` with a `tls::errc`, or the transport's own error.
//
// Resumes on: the caller's executor.
// Cancellation: throws `cancelled_error`.

/// The client's handshake. `host` is the name or address that the server's certificate must be for.
/// Throws `std::invalid_argument` if it is neither.
template <io::byte_stream Transport>
task<stream> connect(const client_context& context, Transport transport, std::string_view host) {
  return detail::tls_connect(context, std::move(transport), host);
}

/// The same after `tcp_stream::connect(host, port)`.
task<stream> connect(const client_context& context, std::string_view host, int port);

/// The server's handshake. Fails with `std::errc::timed_out` after the `handshake_timeout`.
template <io::byte_stream Transport>
task<stream> accept(const server_context& context, Transport transport) {
  return detail::tls_accept(context, std::move(transport));
}

}  // namespace weft::tls
