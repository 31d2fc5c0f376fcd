#include <fcntl.h>
#include <unistd.h>

#include <weft/detail/unique_fd.hpp>

namespace weft::detail {

unique_fd::~unique_fd() {
  if (fd_ >= 0) ::close(fd_);
}

bool is_standard_stream(int fd) noexcept { return fd >= STDIN_FILENO && fd <= STDERR_FILENO; }

int duplicate_above_standard_streams(int fd) noexcept {
  const int result = result_of(::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  return result == -EINVAL ? -EMFILE : result;  // RLIMIT_NOFILE allows no such number.
}

int above_standard_streams(int result) noexcept {
  if (!is_standard_stream(result)) return result;
  const unique_fd low(result);
  return duplicate_above_standard_streams(low.get());
}

}  // namespace weft::detail
