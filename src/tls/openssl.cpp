#include "openssl.hpp"

#include <openssl/err.h>

#include <new>
#include <stdexcept>
#include <string>

namespace weft::detail {

void prepare_openssl() {
  // Its handler for `exit` would free the library under an executor with static lifetime.
  check_openssl(OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT | OPENSSL_INIT_LOAD_SSL_STRINGS, nullptr) ==
                1);
  take_openssl_error();
}

unsigned long take_openssl_error() noexcept {
  const unsigned long first = ERR_peek_error();
  if (first != 0) ERR_clear_error();
  return first;
}

const char* reason_for(unsigned long error) noexcept {
  const char* const reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "no reason given";
}

void check_openssl(bool has_succeeded) {
  if (has_succeeded) return;
  const unsigned long error = take_openssl_error();
  if (error == 0 || ERR_GET_REASON(error) == ERR_R_MALLOC_FAILURE) throw std::bad_alloc();
  throw std::runtime_error(std::string("weft: OpenSSL failed: ") + reason_for(error));
}

bool has_expired_peer(SSL_SESSION* session) noexcept {
  const X509* const peer = SSL_SESSION_get0_peer(session);
  return peer != nullptr && X509_cmp_current_time(X509_get0_notAfter(peer)) <= 0;
}

openssl_ptr<SSL_CTX> make_ssl_context(const SSL_METHOD* role) {
  prepare_openssl();
  openssl_ptr<SSL_CTX> context = own(SSL_CTX_new(role));
  // The system's configuration may ask for more.
  if (SSL_CTX_get_min_proto_version(context.get()) < TLS1_2_VERSION) {
    check_openssl(SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) == 1);
  }
  // TLS 1.2 also has suites without forward secrecy or with CBC, which no current peer needs.
  check_openssl(SSL_CTX_set_cipher_list(context.get(), "ECDHE+AESGCM:ECDHE+CHACHA20") == 1);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
  // An idle connection then keeps no record buffers, and a chain is sent as it was given.
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN |
                                      SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  return context;
}

}  // namespace weft::detail
