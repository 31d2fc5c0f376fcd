#pragma once

#include <weft/coro/duration.hpp>
#include <weft/detail/unique_fd.hpp>

namespace weft::detail {

/// One descriptor for another event loop to watch. It is readable while it is signalled, once its
/// deadline has passed, and while a descriptor that was added to it is.
class wake_descriptor {
 public:
  /// Throws `std::system_error`, as does `add`.
  wake_descriptor();

  [[nodiscard]] int get() const noexcept { return epoll_.get(); }
  void add(int fd);

  /// Any thread. The rest is for one thread at a time.
  void signal() noexcept;
  /// Takes the signal back, and replaces the deadline.
  void reset(time_point deadline) noexcept;
  /// Blocks until it is readable, or until `limit`. It may return early.
  void wait(time_point limit) const noexcept;

 private:
  unique_fd epoll_;
  unique_fd event_;
  unique_fd timer_;
  time_point deadline_ = time_point::max();
};

}  // namespace weft::detail
