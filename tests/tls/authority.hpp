#pragma once

// Certificates that are made as the tests run, so that no key is ever committed.

#include <chrono>
#include <string>
#include <utility>

#include <weft/tls.hpp>

namespace weft::testing {

/// A certificate and its key, as PEM. Any of them can sign others.
class identity {
 public:
  struct request {
    const char* name = "localhost";
    /// Subject alternative names. Null makes an authority.
    const char* hosts = "DNS:localhost,IP:127.0.0.1,IP:::1";
    std::chrono::hours from{-1};
    std::chrono::hours until{24};
    /// Zero is a P-256 key.
    unsigned rsa_bits = 0;
  };

  static identity self_signed(const request& wanted) { return make(wanted, nullptr); }
  static identity authority(const char* name) { return self_signed({name, nullptr}); }
  [[nodiscard]] identity issue(const request& wanted) const { return make(wanted, this); }

  [[nodiscard]] tls::certificate certificate() const {
    return tls::certificate::from_pem(chain, key);
  }
  [[nodiscard]] tls::trusted_roots roots() const { return tls::trusted_roots::from_pem(chain); }

  std::string chain;
  std::string key;

 private:
  identity(std::string certificate_pem, std::string key_pem)
      : chain(std::move(certificate_pem)), key(std::move(key_pem)) {}

  static identity make(const request& wanted, const identity* issuer);
};

}  // namespace weft::testing
