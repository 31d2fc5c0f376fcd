#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include <weft/coro/detail/checks.hpp>
#include <weft/coro/errors.hpp>

namespace weft {
namespace {

std::string with_progress(const char* what, std::size_t bytes) {
  return bytes == 0 ? what : what + (" after " + std::to_string(bytes) + " bytes");
}

[[noreturn]] void refuse(std::string_view what, const char* rule, std::int64_t value) {
  throw std::invalid_argument("weft: " + std::string(what) + rule + std::to_string(value));
}

}  // namespace

cancelled_error::cancelled_error(std::size_t bytes_transferred)
    : std::runtime_error(with_progress("weft: cancelled", bytes_transferred)),
      bytes_transferred_(bytes_transferred) {}

timeout_error::timeout_error(std::size_t bytes_transferred)
    : std::runtime_error(with_progress("weft: timed out", bytes_transferred)),
      bytes_transferred_(bytes_transferred) {}

channel_closed_error::channel_closed_error() : std::runtime_error("weft: the channel is closed") {}

std::int64_t detail::not_negative(std::int64_t value, std::string_view what) {
  if (value < 0) refuse(what, " must not be negative, but is ", value);
  return value;
}

std::int64_t detail::above_zero(std::int64_t value, std::string_view what) {
  if (value <= 0) refuse(what, " must be above zero, but is ", value);
  return value;
}

void detail::die(std::string_view message) noexcept {
  static_cast<void>(
      std::fprintf(stderr, "weft: %.*s\n", static_cast<int>(message.size()), message.data()));
  std::abort();
}

}  // namespace weft
