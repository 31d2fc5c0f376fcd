#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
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
///
/// The kernel knows an entry by its file and its number together. So when it does not know a number
/// that has waiters, theirs was a borrowed descriptor that has been closed, and they get -EBADF.
class readiness_set {
 public:
  readiness_set();

  [[nodiscard]] int fd() const noexcept { return epoll_.get(); }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  /// Makes `collect` end while `fd` is readable, and say so.
  void add_wake_fd(int fd);

  /// Moves to `ended`, with their results, the operation if it is refused, and those that waited
  /// for an earlier file with its number.
  void add(io_operation& fresh, operation_list& ended) noexcept;
  void remove(io_operation& waiting) noexcept;

  /// Waits for events, for ever if there is no `timeout`. Performs the operations that are ready
  /// and moves them to `ended`, with their results. True if the wake-up descriptor is readable.
  bool collect(std::optional<std::chrono::nanoseconds> timeout, operation_list& ended) noexcept;

 private:
  /// `EPOLL_CTL_ADD` or `EPOLL_CTL_MOD`, on behalf of `waiting`. Returns 0 or a negative `errno`.
  int arm(int how, const io_operation& waiting, std::uint32_t events) noexcept;
  /// Arms `fd` again for those of its waiters that can go on, and ends the others.
  void rearm(int fd, std::uint32_t events, operation_list& ended) noexcept;
  [[nodiscard]] std::uint32_t interests_in(int fd) noexcept;
  void end(io_operation& over, int result, operation_list& ended) noexcept;
  void end_all(int fd, int result, operation_list& ended) noexcept;
  void serve(int fd, std::uint32_t events, operation_list& ended) noexcept;
  operation_list& waiting_on(int fd) noexcept { return by_fd_[static_cast<std::size_t>(fd)]; }

  unique_fd epoll_;
  std::vector<operation_list> by_fd_;
  std::size_t size_ = 0;
};

}  // namespace weft::detail
