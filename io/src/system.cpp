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

int check_result(int result, std::string_view call, std::string_view subject) {
  if (result < 0) throw std::system_error(code_of(result), describe_call(call, subject));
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
