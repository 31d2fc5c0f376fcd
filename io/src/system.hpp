#pragma once

// What every caller of the kernel needs.

#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <weft/coro/detail/status.hpp>
#include <weft/detail/unique_fd.hpp>

namespace weft::detail {

/// The result for a thread that cannot be started. Its code is EAGAIN, which as a result would mean
/// "not ready".
inline constexpr int no_thread = -4096;

inline std::error_code code_of(int result) noexcept {
  return {result == no_thread ? EAGAIN : -result, std::system_category()};
}

/// What a message should add to the code of `result`, if anything.
std::string_view remark_on(int result) noexcept;

/// Whether the process or the system has run out of descriptors, memory or epoll watches.
bool is_shortage(std::error_code code) noexcept;

/// "weft: open /etc/shadow".
std::string describe_call(std::string_view call, std::string_view subject,
                          std::string_view remark = {});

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

[[nodiscard]] bool is_non_blocking(int fd) noexcept;
/// Returns 0 or a negative `errno`.
int set_non_blocking(int fd, bool on) noexcept;

/// "descriptor 7".
std::string descriptor_name(int fd);

}  // namespace weft::detail
