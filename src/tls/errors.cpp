#include <string>

#include <weft/coro/detail/no_destructor.hpp>
#include <weft/tls/errors.hpp>

namespace weft::tls {
namespace {

class tls_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "weft.tls"; }

  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<errc>(code)) {
      case errc::truncated:
        return "The stream ended without close_notify";
      case errc::certificate_expired:
        return "The peer's certificate is not valid at this time";
      case errc::certificate_untrusted:
        return "The peer has no trusted certificate";
      case errc::name_mismatch:
        return "The peer's certificate is for another host";
      case errc::refused_by_peer:
        return "The peer refused the connection";
      case errc::not_tls:
        return "The peer does not speak TLS";
      case errc::protocol_error:
        return "The TLS protocol failed";
      case errc::invalid_pem:
        return "Unusable certificate or key";
      case errc::key_mismatch:
        return "The private key does not match the certificate";
    }
    return "Unknown error";
  }
};

}  // namespace

std::error_code make_error_code(errc code) noexcept {
  static const detail::no_destructor<tls_category> category;
  return {static_cast<int>(code), category.value};
}

}  // namespace weft::tls
