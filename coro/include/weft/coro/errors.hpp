#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace weft {

/// An executor refused the work: it is full or shut down, or its policy dropped the job.
class rejected_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The task or job was asked to stop.
class cancelled_error : public std::runtime_error {
 public:
  explicit cancelled_error(std::size_t bytes_transferred = 0);

  /// How far a `read_exactly`, `write_all` or `copy` got; otherwise zero.
  [[nodiscard]] std::size_t bytes_transferred() const noexcept { return bytes_transferred_; }

 private:
  std::size_t bytes_transferred_;
};

/// A time limit passed.
class timeout_error : public std::runtime_error {
 public:
  explicit timeout_error(std::size_t bytes_transferred = 0);

  /// How far a `read_exactly`, `write_all` or `copy` got; otherwise zero.
  [[nodiscard]] std::size_t bytes_transferred() const noexcept { return bytes_transferred_; }

 private:
  std::size_t bytes_transferred_;
};

/// A value was sent into a `channel`, a `broadcast` or a `watch` that is closed.
class channel_closed_error : public std::runtime_error {
 public:
  channel_closed_error();
};

}  // namespace weft
