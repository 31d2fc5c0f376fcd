#include "system.hpp"

#include <sys/ioctl.h>

#include <stdexcept>

namespace weft::detail {

std::string describe_call(std::string_view call, std::string_view subject) {
  std::string text = "weft: ";
  text += call;
  if (!subject.empty()) text.append(" ").append(subject);
  return text;
}

status status_of(int result, std::string_view call, std::string_view subject) noexcept {
  if (result >= 0) return {};
  if (result == -ECANCELED) return status::cancelled();
  return status::of(
      [&] { return std::system_error(code_of(result), describe_call(call, subject)); });
}

int check_result(int result, std::string_view call, std::string_view subject) {
  status_of(result, call, subject).throw_if_failed();
  return result;
}

void require_no_nul(std::string_view text, std::string_view what) {
  if (text.find('\0') != std::string_view::npos) {
    throw std::invalid_argument(describe_call(what, "must not hold a NUL byte"));
  }
}

int make_non_blocking(int fd, bool on) noexcept {
  int value = on ? 1 : 0;
  return result_of(::ioctl(fd, FIONBIO, &value));
}

std::string descriptor_name(int fd) { return "descriptor " + std::to_string(fd); }

}  // namespace weft::detail
