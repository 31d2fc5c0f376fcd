#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weft/coro/duration.hpp>
#include <weft/tls/certificate.hpp>

struct ssl_ctx_st;  // OpenSSL's SSL_CTX.

namespace weft::detail {
class tls_client;
class tls_server;
}  // namespace weft::detail

namespace weft::tls {

struct client_options {
  /// What the server's chain must lead to, instead of the system's roots.
  std::optional<trusted_roots> roots = {};
  /// Presented to a server that asks for one.
  std::optional<tls::certificate> certificate = {};
  /// The application protocols to offer, such as "h2" and "http/1.1".
  std::vector<std::string> alpn = {};
  /// Accepts any certificate, so that anyone on the path can read and change the data.
  bool insecure_skip_verification = false;
};

struct server_options {
  /// At least one. A client gets one that is for the name it asks for (SNI), or else the first.
  std::vector<certificate> certificates = {};
  /// Asks each client for a certificate, whose chain must lead to one of these.
  std::optional<trusted_roots> client_roots = {};
  /// With `client_roots`: lets in a client that has none. A bad one is still refused.
  bool client_certificate_optional = false;
  /// The application protocols, best first. A client that offers only others is refused.
  std::vector<std::string> alpn = {};
  any_duration handshake_timeout = std::chrono::seconds(10);
};

// A context holds what many connections share, so make one and keep it. Its copies are the same
// context, any thread may use it, and its connections keep it alive. Both allow TLS 1.2 and later.
// The constructors throw `std::invalid_argument` for an option that cannot work.

/// It remembers the last 256 sessions, and resumes one when it connects to the same server again.
class client_context {
 public:
  /// Blocks while it reads the system's roots.
  client_context() : client_context(client_options()) {}
  explicit client_context(const client_options& options);

  /// For the settings that have no option. Change them before the first connection.
  [[nodiscard]] ssl_ctx_st* native_handle() const;

 private:
  friend detail::tls_access;
  std::shared_ptr<detail::tls_client> state_;
};

/// It lets clients resume with session tickets, and so keeps nothing for each.
class server_context {
 public:
  explicit server_context(const server_options& options);

  /// Later handshakes present these, and resume no earlier session. Open connections go on. If it
  /// throws, nothing has changed.
  void replace_certificates(const std::vector<certificate>& certificates);

  /// For the settings that have no option. Change them before the first connection.
  [[nodiscard]] ssl_ctx_st* native_handle() const;

 private:
  friend detail::tls_access;
  std::shared_ptr<detail::tls_server> state_;
};

}  // namespace weft::tls
