#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "openssl.hpp"

namespace weft::detail {

/// PEM text, and what errors call it. Failures are `std::system_error`s.
class pem_source {
 public:
  pem_source(std::string name, std::string_view text);
  explicit pem_source(const std::filesystem::path& path);
  pem_source(const pem_source&) = delete;
  pem_source& operator=(const pem_source&) = delete;
  /// Wipes the text, which may hold a key.
  ~pem_source();

  /// At least one.
  [[nodiscard]] openssl_ptr<STACK_OF(X509)> certificates() const;
  [[nodiscard]] openssl_ptr<EVP_PKEY> private_key(std::string_view passphrase) const;

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  void take(std::string_view text);
  [[nodiscard]] openssl_ptr<BIO> open() const;

  std::string name_;
  std::string text_;
};

}  // namespace weft::detail
