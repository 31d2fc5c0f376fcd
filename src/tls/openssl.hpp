#pragma once

// What every caller of OpenSSL needs.

#include <openssl/ssl.h>

#include <memory>

namespace weft::detail {

struct openssl_deleter {
  void operator()(BIO* freed) const noexcept { BIO_free(freed); }
  void operator()(EVP_PKEY* freed) const noexcept { EVP_PKEY_free(freed); }
  void operator()(SSL* freed) const noexcept { SSL_free(freed); }
  void operator()(SSL_CTX* freed) const noexcept { SSL_CTX_free(freed); }
  void operator()(SSL_SESSION* freed) const noexcept { SSL_SESSION_free(freed); }
  void operator()(STACK_OF(X509) * freed) const noexcept { sk_X509_pop_free(freed, X509_free); }
  void operator()(X509* freed) const noexcept { X509_free(freed); }
};

template <class T>
using openssl_ptr = std::unique_ptr<T, openssl_deleter>;

/// Before the first use of OpenSSL on any path.
void prepare_openssl();

/// The first error in this thread's queue, or zero. It empties the queue, whose leftovers would be
/// taken for the failure of the thread's next call, even another library's.
unsigned long take_openssl_error() noexcept;

/// OpenSSL's words for `error`.
const char* reason_for(unsigned long error) noexcept;

/// For a call that only fails for want of memory or by a broken installation. Throws unless
/// `has_succeeded`.
void check_openssl(bool has_succeeded);

template <class T>
openssl_ptr<T> own(T* made) {
  check_openssl(made != nullptr);
  return openssl_ptr<T>(made);
}

/// Resuming checks no certificate, and in TLS 1.3 gives a ticket with a fresh lifetime. So without
/// this check, a peer that kept coming back would never expire.
bool has_expired_peer(SSL_SESSION* session) noexcept;

/// With the settings that clients and servers have in common.
openssl_ptr<SSL_CTX> make_ssl_context(const SSL_METHOD* role);

}  // namespace weft::detail
