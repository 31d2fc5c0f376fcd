#include <stdexcept>

#include <weft/io/detail/tcp_transport.hpp>
#include <weft/tls/stream.hpp>

#include "connection.hpp"

namespace weft::detail {
namespace {

/// Null if it is empty, or if another kind of stream was assigned to it through its base.
tls_connection* find_connection(const tls::stream& secured) noexcept {
  return dynamic_cast<tls_connection*>(stream_access::state(secured).get());
}

tls_connection& connection_of(const tls::stream& secured) {
  tls_connection* const found = find_connection(secured);
  if (found == nullptr) throw std::logic_error("weft: this tls::stream is empty or moved from");
  return *found;
}

}  // namespace
}  // namespace weft::detail

namespace weft::tls {

using detail::tls_engine;

// NOLINTNEXTLINE(readability-make-member-function-const): it closes the stream.
void stream::abort() noexcept {
  if (detail::tls_connection* const connection = detail::find_connection(*this)) {
    connection->stream_state::release();
  }
}

std::string stream::alpn() const {
  return detail::connection_of(*this).inspect([](const tls_engine& engine) {
    const unsigned char* name = nullptr;
    unsigned size = 0;
    SSL_get0_alpn_selected(engine.native(), &name, &size);
    return std::string(name, name + size);
  });
}

std::string stream::server_name() const {
  return detail::connection_of(*this).inspect([](const tls_engine& engine) {
    const char* const name = SSL_get_servername(engine.native(), TLSEXT_NAMETYPE_host_name);
    return std::string(name != nullptr ? name : "");
  });
}

std::string stream::peer_subject() const {
  return detail::connection_of(*this).inspect([](const tls_engine& engine) {
    const X509* const peer = SSL_get0_peer_certificate(engine.native());
    if (peer == nullptr) return std::string();
    const detail::openssl_ptr<BIO> text = detail::own(BIO_new(BIO_s_mem()));
    // RFC 2253's form escapes separators and control characters. Other letters stay UTF-8.
    const unsigned long form = XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB;
    detail::check_openssl(X509_NAME_print_ex(text.get(), X509_get_subject_name(peer), 0, form) >=
                          0);
    char* start = nullptr;
    const long size = BIO_get_mem_data(text.get(), &start);
    return std::string(start, start + size);
  });
}

bool stream::is_resumed() const {
  return detail::connection_of(*this).inspect(
      [](const tls_engine& engine) { return SSL_session_reused(engine.native()) == 1; });
}

std::optional<io::endpoint> stream::remote_endpoint() const {
  const io::any_stream& transport = detail::connection_of(*this).transport();
  return detail::tcp_peer_of(detail::stream_access::state(transport).get());
}

ssl_st* stream::native_handle() const {
  return detail::connection_of(*this).inspect(
      [](const tls_engine& engine) { return engine.native(); });
}

}  // namespace weft::tls
