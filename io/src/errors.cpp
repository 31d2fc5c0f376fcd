#include <string>

#include <weft/coro/detail/no_destructor.hpp>
#include <weft/io/errors.hpp>

namespace weft::io {
namespace {

class io_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "weft.io"; }

  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<errc>(code)) {
      case errc::end_of_stream:
        return "The stream ended early";
      case errc::line_too_long:
        return "The line is too long";
      case errc::host_not_found:
        return "Host not found";
      case errc::resolver_failed:
        return "The name service failed";
      case errc::limit_exceeded:
        return "The data is longer than its limit";
    }
    return "Unknown error";
  }
};

}  // namespace

std::error_code make_error_code(errc code) noexcept {
  static const detail::no_destructor<io_category> category;
  return {static_cast<int>(code), category.value};
}

transfer_error::transfer_error(std::error_code code, const std::string& what,
                               std::size_t bytes_transferred)
    : std::system_error(code,
                        bytes_transferred == 0
                            ? what
                            : what + " after " + std::to_string(bytes_transferred) + " bytes"),
      bytes_transferred_(bytes_transferred) {}

}  // namespace weft::io
