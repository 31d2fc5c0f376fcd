#include "client.hpp"

#include <arpa/inet.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <memory>
#include <new>
#include <stdexcept>
#include <utility>
#include <vector>

#include "alpn.hpp"
#include "credentials.hpp"

namespace weft::detail {
namespace {

constexpr std::size_t most_saved_sessions = 256;

/// The slot of an `SSL` that points to its `session_place`.
int place_slot() noexcept {
  static const int slot = SSL_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
  return slot;
}

bool is_ip_address(const std::string& text) noexcept {
  in6_addr parsed{};
  return ::inet_pton(AF_INET, text.c_str(), &parsed) == 1 ||
         ::inet_pton(AF_INET6, text.c_str(), &parsed) == 1;
}

/// OpenSSL would check nothing for an empty name, and accept any subdomain after a leading dot.
bool is_host_name(std::string_view text) noexcept {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
  return !text.empty() && text.size() <= 253 && !text.starts_with('.') &&
         text.find_first_not_of(allowed) == std::string_view::npos;
}

}  // namespace

tls_host::tls_host(std::string_view given) {
  if (given.starts_with('[') && given.ends_with(']')) given = given.substr(1, given.size() - 2);
  text = given.substr(0, given.find('%'));  // A certificate names no zone.
  is_address = given.find('\0') == std::string_view::npos && is_ip_address(text);
  if (is_address) return;
  if (given.ends_with('.')) given.remove_suffix(1);
  text = given;
  if (!is_host_name(text) || is_ip_address(text)) {
    throw std::invalid_argument(
        "weft: TLS needs the server's host name or IP address, without a scheme or a port, and in "
        "ASCII (Punycode), but was given '" +
        text.substr(0, 253) + "'");
  }
}

tls_client::tls_client(const tls::client_options& options)
    : context_(make_ssl_context(TLS_client_method())) {
  if (options.insecure_skip_verification && options.roots) {
    throw std::invalid_argument("weft: insecure_skip_verification would ignore the roots");
  }
  if (options.roots) {
    tls_access::state(*options.roots)->trust_in(native());
  } else if (!options.insecure_skip_verification) {
    check_openssl(SSL_CTX_set_default_verify_paths(native()) == 1);
  }
  SSL_CTX_set_verify(
      native(), options.insecure_skip_verification ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, nullptr);

  if (options.certificate) {
    const tls_credentials& own = *tls_access::state(*options.certificate);
    check_openssl(SSL_CTX_use_cert_and_key(native(), own.leaf.get(), own.key.get(),
                                           own.others.get(), 1) == 1);
  }
  const std::vector<unsigned char> offered = encode_alpn(options.alpn);
  check_openssl(SSL_CTX_set_alpn_protos(native(), offered.data(),
                                        static_cast<unsigned>(offered.size())) == 0);

  SSL_CTX_set_session_cache_mode(native(), SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
  SSL_CTX_sess_set_new_cb(native(), save_session);
}

openssl_ptr<SSL> tls_client::make_connection(const tls_host& host, session_place& place) {
  openssl_ptr<SSL> connection = own(SSL_new(native()));
  SSL_set_connect_state(connection.get());
  X509_VERIFY_PARAM* const wanted = SSL_get0_param(connection.get());
  if (host.is_address) {  // SNI is for names only.
    check_openssl(X509_VERIFY_PARAM_set1_ip_asc(wanted, host.text.c_str()) == 1);
  } else {
    // By its subject, a client's certificate from the same authority could pass for a server's.
    X509_VERIFY_PARAM_set_hostflags(
        wanted, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    check_openssl(X509_VERIFY_PARAM_set1_host(wanted, host.text.data(), host.text.size()) == 1 &&
                  SSL_set_tlsext_host_name(connection.get(), host.text.c_str()) == 1);
  }
  resume_session(connection.get(), place.server);
  check_openssl(SSL_set_ex_data(connection.get(), place_slot(), &place) == 1);
  return connection;
}

void tls_client::resume_session(SSL* connection, std::string_view server) {
  const lock_guard lock(lock_);
  const auto saved = std::ranges::find(sessions_, server, &saved_session::server);
  if (saved == sessions_.end() || has_expired_peer(saved->session.get())) return;
  check_openssl(SSL_set_session(connection, saved->session.get()) == 1);
  // A ticket of TLS 1.3 is for one use, and each connection brings new ones.
  if (SSL_SESSION_get_protocol_version(saved->session.get()) >= TLS1_3_VERSION) {
    sessions_.erase(saved);
  }
}

/// Returns 1 if it has taken over the session.
int tls_client::save_session(SSL* connection, SSL_SESSION* session) noexcept try {
  const auto* const place = static_cast<session_place*>(SSL_get_ex_data(connection, place_slot()));
  if (place == nullptr) return 0;  // The user has made it from the native handle.
  tls_client& self = *place->client;
  const lock_guard lock(self.lock_);
  self.sessions_.push_front({.server = place->server, .session = nullptr});
  self.sessions_.front().session.reset(session);
  if (self.sessions_.size() > most_saved_sessions) self.sessions_.pop_back();
  return 1;
} catch (const std::bad_alloc&) {
  return 0;  // The next handshake is a full one.
}

}  // namespace weft::detail

namespace weft::tls {

client_context::client_context(const client_options& options)
    : state_(std::make_shared<detail::tls_client>(options)) {}

ssl_ctx_st* client_context::native_handle() const {
  return detail::tls_access::state(*this)->native();
}

}  // namespace weft::tls
