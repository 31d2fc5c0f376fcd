#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <vector>

#include "reactor/operation.hpp"
#include "system.hpp"

namespace weft::detail {

using operation_list = intrusive_list<io_operation, in_backend>;

/// Operations that wait for their descriptors to be ready, on one epoll instance. It is not
/// thread-safe.
///
/// Descriptors are armed one-shot and never taken out, so closing one needs no word to any reactor.
/// What is left behind causes at most one event, which finds nothing to do.
class readiness_set {
 public:
  readiness_set();

  [[nodiscard]] int fd() const noexcept { return epoll_.get(); }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  /// Makes `collect` end while `fd` is readable, and say so.
  void add_wake_fd(int fd);

  /// Returns 0, or the negative `errno` that refused it.
  int add(io_operation& waiting) noexcept;
  void remove(io_operation& waiting) noexcept;

  /// Waits for events, for ever if there is no `timeout`. Performs the operations that are ready
  /// and moves them to `ended`, with their results. True if the wake-up descriptor is readable.
  bool collect(std::optional<std::chrono::nanoseconds> timeout, operation_list& ended) noexcept;

 private:
  int arm(int fd) noexcept;
  void serve(int fd, std::uint32_t events, operation_list& ended) noexcept;
  operation_list& waiting_on(int fd) noexcept { return by_fd_[static_cast<std::size_t>(fd)]; }

  unique_fd epoll_;
  std::vector<operation_list> by_fd_;
  std::size_t size_ = 0;
};

}  // namespace weft::detail
