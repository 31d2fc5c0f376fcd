#pragma once

#include <filesystem>
#include <memory>
#include <string_view>
#include <utility>

namespace weft::detail {
struct tls_access;
struct tls_credentials;
}  // namespace weft::detail

namespace weft::tls {

// Both of these are read from PEM, at most 4 MiB of it, and are cheap to copy. Reading blocks, so a
// running server does it in `run_blocking`. A failure is a `std::system_error` that names the file
// and the cause.

/// What one side presents: its certificate, then any intermediate ones, and its private key.
class certificate {
 public:
  /// The two may be one file. `passphrase` is for a key that is encrypted; nothing ever prompts.
  [[nodiscard]] static certificate from_files(const std::filesystem::path& chain,
                                              const std::filesystem::path& key,
                                              std::string_view passphrase = {});
  [[nodiscard]] static certificate from_pem(std::string_view chain, std::string_view key,
                                            std::string_view passphrase = {});

 private:
  friend detail::tls_access;
  explicit certificate(std::shared_ptr<const detail::tls_credentials> state) noexcept
      : state_(std::move(state)) {}

  std::shared_ptr<const detail::tls_credentials> state_;
};

/// The certificates that a peer's chain must lead to. They need not be self-signed.
class trusted_roots {
 public:
  [[nodiscard]] static trusted_roots from_file(const std::filesystem::path& path);
  [[nodiscard]] static trusted_roots from_pem(std::string_view text);

 private:
  friend detail::tls_access;
  explicit trusted_roots(std::shared_ptr<const detail::tls_credentials> state) noexcept
      : state_(std::move(state)) {}

  std::shared_ptr<const detail::tls_credentials> state_;
};

}  // namespace weft::tls
