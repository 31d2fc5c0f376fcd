#include "diagnosis.hpp"

#include <openssl/err.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include <weft/tls/errors.hpp>

namespace weft::detail {
namespace {

bool begins_like_tls(std::string_view first_input) noexcept {
  return first_input.empty() || first_input.front() == SSL3_RT_HANDSHAKE ||
         first_input.front() == SSL3_RT_ALERT;
}

bool begins_like_http(std::string_view first_input) noexcept {
  // OpenSSL gives up after the five bytes of a record's header.
  constexpr std::array starts{"HTTP/", "GET ",  "HEAD ", "POST ", "PUT ", "DELET",
                              "OPTIO", "PATCH", "CONNE", "TRACE", "PRI *"};
  return std::ranges::any_of(starts,
                             [&](const char* each) { return first_input.starts_with(each); });
}

tls::errc code_of_verification(long result) noexcept {
  switch (result) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return tls::errc::certificate_expired;
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return tls::errc::name_mismatch;
    default:
      return tls::errc::certificate_untrusted;
  }
}

}  // namespace

tls_failure diagnose(const SSL* connection, std::string_view first_input) noexcept {
  // The last error is the protocol's own. Those before it come from below.
  unsigned long error = ERR_peek_last_error();
#ifdef SSL_R_RECORD_LAYER_FAILURE
  // Newer versions put this one, which names no cause, on top of the record layer's own.
  if (ERR_GET_REASON(error) == SSL_R_RECORD_LAYER_FAILURE) error = ERR_peek_error();
#endif
  const unsigned long root = take_openssl_error();
  if (error == 0 || ERR_GET_REASON(root) == ERR_R_MALLOC_FAILURE) {
    return {.code = {ENOMEM, std::system_category()}};  // Nothing else fails our output.
  }
  if (!begins_like_tls(first_input)) {
    return {tls::errc::not_tls, begins_like_http(first_input) ? "it sent plain HTTP" : nullptr};
  }
  const int reason = ERR_GET_LIB(error) == ERR_LIB_SSL ? ERR_GET_REASON(error) : 0;
  if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED) {
    const long result = SSL_get_verify_result(connection);
    if (result == X509_V_ERR_HOSTNAME_MISMATCH) {
      return {tls::errc::name_mismatch, "no subjectAltName of the certificate matches"};
    }
    return {code_of_verification(result), X509_verify_cert_error_string(result)};
  }
  tls::errc code = tls::errc::protocol_error;
  if (reason == SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE) code = tls::errc::certificate_untrusted;
  if (reason >= SSL_AD_REASON_OFFSET && reason <= SSL_AD_REASON_OFFSET + 255) {
    code = tls::errc::refused_by_peer;
  }
  return {code, reason_for(error)};
}

}  // namespace weft::detail
