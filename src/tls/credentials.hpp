#pragma once

#include <memory>
#include <stdexcept>

#include <weft/tls/certificate.hpp>

#include "openssl.hpp"

namespace weft::detail {

/// The inside of a `certificate`, or of `trusted_roots`, which has only `others`. It never changes.
struct tls_credentials {
  /// Makes `connection` present it. False if OpenSSL refuses.
  bool present_on(SSL* connection) const noexcept;
  /// Makes `context` trust `others`.
  void trust_in(SSL_CTX* context) const;

  openssl_ptr<X509> leaf;
  openssl_ptr<EVP_PKEY> key;
  openssl_ptr<STACK_OF(X509)> others;
};

struct tls_access {
  /// The state of a certificate, of roots or of a context.
  template <class Public>
  static const auto& state(const Public& object) {
    if (object.state_ == nullptr) {
      throw std::logic_error("weft: this TLS context or certificate was moved from");
    }
    return object.state_;
  }
};

}  // namespace weft::detail
