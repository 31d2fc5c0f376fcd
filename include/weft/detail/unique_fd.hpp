#pragma once

// Owning a file descriptor. Where the program has closed a standard stream, its output would go to
// whatever takes that number. So weft keeps its descriptors above 2.

#include <cerrno>
#include <utility>

namespace weft::detail {

class unique_fd {
 public:
  explicit unique_fd(int fd) noexcept : fd_(fd) {}
  unique_fd(unique_fd&& other) noexcept : fd_(other.release()) {}
  unique_fd& operator=(unique_fd&&) = delete;
  ~unique_fd();

  [[nodiscard]] int get() const noexcept { return fd_; }
  int release() noexcept { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

/// A system call's return value in io_uring's form: a count, or a negative `errno`.
inline int result_of(long returned) noexcept {
  return returned < 0 ? -errno : static_cast<int>(returned);
}

// The results below are as from `result_of`.

[[nodiscard]] bool is_standard_stream(int fd) noexcept;
int duplicate_above_standard_streams(int fd) noexcept;
/// For the `result` of a call that makes a descriptor: moves it up if need be, or closes it.
int above_standard_streams(int result) noexcept;

}  // namespace weft::detail
