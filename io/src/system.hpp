#pragma once

// What every caller of the kernel needs.

#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <weft/coro/detail/status.hpp>

namespace weft::detail {

class unique_fd {
 public:
  explicit unique_fd(int fd) noexcept : fd_(fd) {}
  unique_fd(unique_fd&& other) noexcept : fd_(other.release()) {}
  unique_fd& operator=(unique_fd&&) = delete;
  ~unique_fd() {
    if (fd_ >= 0) ::close(fd_);
  }

  [[nodiscard]] int get() const noexcept { return fd_; }
  int release() noexcept { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

/// A system call's return value in io_uring's form: a count, or a negative `errno`.
inline int result_of(long returned) noexcept {
  return returned < 0 ? -errno : static_cast<int>(returned);
}

inline std::error_code code_of(int result) noexcept { return {-result, std::system_category()}; }

/// "weft: open /etc/shadow".
std::string describe_call(std::string_view call, std::string_view subject);

/// A `std::system_error` if `result` is negative, or a cancellation if it is -ECANCELED.
status status_of(int result, std::string_view call, std::string_view subject = {}) noexcept;

/// Gives `result` back unless it is negative; then throws `std::system_error`.
int check_result(int result, std::string_view call, std::string_view subject = {});

/// The same for what a system call has just returned.
inline int check_call(long returned, std::string_view call, std::string_view subject = {}) {
  return check_result(result_of(returned), call, subject);
}

/// Throws `std::invalid_argument` if `text` holds a NUL, where the system would cut it short.
void require_no_nul(std::string_view text, std::string_view what);

/// Returns 0 or a negative `errno`.
int make_non_blocking(int fd, bool on = true) noexcept;

/// "descriptor 7".
std::string descriptor_name(int fd);

}  // namespace weft::detail
