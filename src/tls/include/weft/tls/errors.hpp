#pragma once

#include <cstdint>
#include <system_error>
#include <type_traits>

namespace weft::tls {

/// Compare these with `std::system_error::code()`. The message has the details.
enum class errc : std::uint8_t {
  truncated = 1,        ///< The stream ended without `close_notify`, so data may be missing.
  certificate_expired,  ///< The peer's certificate is not valid at this time: no more, or not yet.
  certificate_untrusted,  ///< It is self-signed, leads to no trusted root, is unfit, or is missing.
  name_mismatch,          ///< It is for another host name or address.
  refused_by_peer,        ///< The peer sent a fatal alert, as for a certificate of ours.
  not_tls,                ///< The peer speaks something else, such as plain HTTP.
  protocol_error,         ///< No version, cipher or ALPN protocol in common, or damaged data.
  invalid_pem,            ///< A certificate or a key cannot be read or used.
  key_mismatch,           ///< The private key is not the certificate's.
};

[[nodiscard]] std::error_code make_error_code(errc code) noexcept;

}  // namespace weft::tls

template <>
struct std::is_error_code_enum<weft::tls::errc> : std::true_type {};
