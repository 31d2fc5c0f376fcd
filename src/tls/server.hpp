#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/duration.hpp>
#include <weft/tls/context.hpp>

#include "credentials.hpp"
#include "openssl.hpp"

namespace weft::detail {

/// The inside of a `server_context`. Its `SSL_CTX` has no certificate and never changes: each
/// handshake is given one once the client has named a host.
class tls_server {
 public:
  explicit tls_server(const tls::server_options& options);

  [[nodiscard]] SSL_CTX* native() const noexcept { return context_.get(); }
  [[nodiscard]] any_duration handshake_timeout() const noexcept { return handshake_timeout_; }

  void replace_certificates(const std::vector<tls::certificate>& certificates);

  /// Ready for its handshake. This object must outlive it.
  openssl_ptr<SSL> make_connection();

 private:
  using certificate_list = std::vector<std::shared_ptr<const tls_credentials>>;

  static int choose_certificate(SSL* connection, int* alert, void* self) noexcept;
  static int choose_protocol(SSL* connection, const unsigned char** chosen, unsigned char* size,
                             const unsigned char* offered, unsigned offered_size,
                             void* self) noexcept;

  openssl_ptr<SSL_CTX> context_;
  std::vector<unsigned char> protocols_;
  any_duration handshake_timeout_;
  futex_mutex lock_;
  std::shared_ptr<const certificate_list> certificates_;  // Guarded by `lock_`.
  std::uint64_t replacements_ = 0;                        // The same.
};

}  // namespace weft::detail
