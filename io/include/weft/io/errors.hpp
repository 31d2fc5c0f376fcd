#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <system_error>
#include <type_traits>

namespace weft::io {

/// The failures that have no `errno`. Compare them with `std::system_error::code()`.
enum class errc : std::uint8_t {
  end_of_stream = 1,  ///< It came before all that the call needs.
  line_too_long,      ///< `read_line` passed its limit.
  host_not_found,     ///< The name has no address.
  resolver_failed,    ///< The name service gave no answer. A later try may work.
  limit_exceeded,     ///< More bytes came than the caller allowed.
};

[[nodiscard]] std::error_code make_error_code(errc code) noexcept;

/// A read or a write failed, perhaps part of the way.
class transfer_error : public std::system_error {
 public:
  transfer_error(std::error_code code, const std::string& what, std::size_t bytes_transferred);

  /// How far a `read_exactly`, `write_all` or `copy` got; otherwise zero.
  [[nodiscard]] std::size_t bytes_transferred() const noexcept { return bytes_transferred_; }

 private:
  std::size_t bytes_transferred_;
};

}  // namespace weft::io

template <>
struct std::is_error_code_enum<weft::io::errc> : std::true_type {};
