#pragma once

#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/tls/context.hpp>

#include "openssl.hpp"

namespace weft::detail {

/// What a server's certificate must be for.
struct tls_host {
  /// Throws `std::invalid_argument` unless `given` is a host name or an IP address.
  explicit tls_host(std::string_view given);

  std::string text;
  bool is_address = false;
};

class tls_client;

/// Where a connection finds a session to resume, and saves those that it gets.
struct session_place {
  std::shared_ptr<tls_client> client;
  std::string server;
};

/// The inside of a `client_context`.
class tls_client {
 public:
  explicit tls_client(const tls::client_options& options);

  [[nodiscard]] SSL_CTX* native() const noexcept { return context_.get(); }

  /// Ready for its handshake. `place` must outlive it.
  openssl_ptr<SSL> make_connection(const tls_host& host, session_place& place);

 private:
  struct saved_session {
    std::string server;
    openssl_ptr<SSL_SESSION> session;
  };

  static int save_session(SSL* connection, SSL_SESSION* session) noexcept;
  void resume_session(SSL* connection, std::string_view server);

  openssl_ptr<SSL_CTX> context_;
  futex_mutex lock_;
  std::deque<saved_session> sessions_;  // Newest first. Guarded by `lock_`.
};

}  // namespace weft::detail
