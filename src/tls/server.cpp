#include "server.hpp"

#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>
#include <stdexcept>
#include <utility>

#include <weft/coro/detail/checks.hpp>

#include "alpn.hpp"

namespace weft::detail {
namespace {

SSL_TICKET_RETURN judge_ticket(SSL* /*connection*/, SSL_SESSION* session,
                               const unsigned char* /*key_name*/, std::size_t /*key_name_size*/,
                               SSL_TICKET_STATUS opened, void* /*unused*/) noexcept {
  const bool is_ours = opened == SSL_TICKET_SUCCESS || opened == SSL_TICKET_SUCCESS_RENEW;
  if (!is_ours || has_expired_peer(session)) return SSL_TICKET_RETURN_IGNORE_RENEW;
  return opened == SSL_TICKET_SUCCESS ? SSL_TICKET_RETURN_USE : SSL_TICKET_RETURN_USE_RENEW;
}

void ask_for_client_certificates(SSL_CTX* context, const tls_credentials& roots, bool is_optional) {
  roots.trust_in(context);
  check_openssl(SSL_CTX_set_session_ticket_cb(context, nullptr, judge_ticket, nullptr) == 1);
  for (int i = 0; i < sk_X509_num(roots.others.get()); ++i) {  // For the client to choose by.
    check_openssl(SSL_CTX_add_client_CA(context, sk_X509_value(roots.others.get(), i)) == 1);
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | (is_optional ? 0 : SSL_VERIFY_FAIL_IF_NO_PEER_CERT),
                     nullptr);
}

bool has_same_names(const tls_credentials& one, const tls_credentials& other) noexcept {
  const auto names_of = [](const X509* leaf) {
    return X509_EXTENSION_get_data(
        X509_get_ext(leaf, X509_get_ext_by_NID(leaf, NID_subject_alt_name, -1)));
  };
  const ASN1_OCTET_STRING* const names = names_of(one.leaf.get());
  const ASN1_OCTET_STRING* const others = names_of(other.leaf.get());
  return names != nullptr && others != nullptr && ASN1_STRING_cmp(names, others) == 0;
}

}  // namespace

tls_server::tls_server(const tls::server_options& options)
    : context_(make_ssl_context(TLS_server_method())),
      protocols_(encode_alpn(options.alpn)),
      handshake_timeout_(options.handshake_timeout) {
  above_zero(handshake_timeout_.get().count(), "handshake_timeout");
  replace_certificates(options.certificates);
  SSL_CTX_set_tlsext_servername_callback(native(), choose_certificate);
  SSL_CTX_set_tlsext_servername_arg(native(), this);
  if (!protocols_.empty()) SSL_CTX_set_alpn_select_cb(native(), choose_protocol, this);

  if (options.client_roots) {
    ask_for_client_certificates(native(), *tls_access::state(*options.client_roots),
                                options.client_certificate_optional);
  } else if (options.client_certificate_optional) {
    throw std::invalid_argument("weft: client_certificate_optional needs client_roots");
  }

  SSL_CTX_set_session_cache_mode(native(), SSL_SESS_CACHE_OFF);  // Tickets need no cache.
}

void tls_server::replace_certificates(const std::vector<tls::certificate>& certificates) {
  if (certificates.empty()) throw std::invalid_argument("weft: a TLS server needs a certificate");
  certificate_list states;
  for (const tls::certificate& each : certificates) states.push_back(tls_access::state(each));
  auto list = std::make_shared<const certificate_list>(std::move(states));
  const lock_guard lock(lock_);
  std::swap(certificates_, list);
  ++replacements_;
}

openssl_ptr<SSL> tls_server::make_connection() {
  openssl_ptr<SSL> connection = own(SSL_new(native()));
  SSL_set_accept_state(connection.get());
  // A session resumes only in the context that it was made in.
  const lock_guard lock(lock_);
  const auto id = std::bit_cast<std::array<unsigned char, sizeof replacements_>>(replacements_);
  check_openssl(SSL_set_session_id_context(connection.get(), id.data(), id.size()) == 1);
  return connection;
}

/// OpenSSL calls this whether or not the client has named a host.
int tls_server::choose_certificate(SSL* connection, int* alert, void* self) noexcept {
  if (SSL_session_reused(connection) == 1) return SSL_TLSEXT_ERR_OK;
  const std::shared_ptr<const certificate_list> list = [&server = *static_cast<tls_server*>(self)] {
    const lock_guard lock(server.lock_);
    return server.certificates_;
  }();
  const char* const host = SSL_get_servername(connection, TLSEXT_NAMETYPE_host_name);
  const auto is_for_host = [host](const std::shared_ptr<const tls_credentials>& each) {
    return host != nullptr && X509_check_host(each->leaf.get(), host, 0, 0, nullptr) == 1;
  };
  // One certificate needs no choosing.
  const auto match = list->size() > 1 ? std::ranges::find_if(*list, is_for_host) : list->end();
  const tls_credentials& chosen = match != list->end() ? **match : *list->front();
  // A connection holds one for each type of key. Backwards, so that the first of each stays.
  bool is_presented = true;
  for (const auto& each : *list | std::views::reverse) {
    const bool is_wanted = each.get() == &chosen || has_same_names(*each, chosen);
    if (is_wanted) is_presented = is_presented && each->present_on(connection);
  }
  if (is_presented) return SSL_TLSEXT_ERR_OK;
  *alert = SSL_AD_INTERNAL_ERROR;
  return SSL_TLSEXT_ERR_ALERT_FATAL;
}

int tls_server::choose_protocol(SSL* /*connection*/, const unsigned char** chosen,
                                unsigned char* size, const unsigned char* offered,
                                unsigned offered_size, void* self) noexcept {
  const std::vector<unsigned char>& ours = static_cast<tls_server*>(self)->protocols_;
  unsigned char* found = nullptr;
  const int result = SSL_select_next_proto(
      &found, size, ours.data(), static_cast<unsigned>(ours.size()), offered, offered_size);
  *chosen = found;
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace weft::detail

namespace weft::tls {

server_context::server_context(const server_options& options)
    : state_(std::make_shared<detail::tls_server>(options)) {}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes what the context is.
void server_context::replace_certificates(const std::vector<certificate>& certificates) {
  detail::tls_access::state(*this)->replace_certificates(certificates);
}

ssl_ctx_st* server_context::native_handle() const {
  return detail::tls_access::state(*this)->native();
}

}  // namespace weft::tls
