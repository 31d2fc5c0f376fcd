#pragma once

#include <string_view>
#include <system_error>

#include "openssl.hpp"

namespace weft::detail {

struct tls_failure {
  std::error_code code;
  const char* cause = nullptr;  // Static text, if there is more to say.
};

/// Why a call on `connection` has just failed. `first_input` is how the peer began.
tls_failure diagnose(const SSL* connection, std::string_view first_input) noexcept;

}  // namespace weft::detail
