#pragma once

#include <utility>

#include <weft/coro/task.hpp>
#include <weft/io/stream.hpp>

namespace weft::io {

/// Any file descriptor that can be polled: a pipe, a terminal, an eventfd. `handle` says
/// where its tasks resume and what cancellation does.
///
/// Its flags, which duplicates share, are left as they are, and it need not be non-blocking.
class descriptor : public stream {
 public:
  descriptor() noexcept = default;

  /// Takes over `fd`. If that throws, it stays yours.
  [[nodiscard]] static descriptor adopt(int fd);

  /// Works on a duplicate of `fd`, which stays its owner's to close. The file is open until both
  /// are closed, so for a library's own socket use the free `wait_readable` and `wait_writable`.
  [[nodiscard]] static descriptor duplicate(int fd);

  /// A new pipe: its reading end, then its writing end.
  [[nodiscard]] static std::pair<descriptor, descriptor> pipe();

  /// Wait until a read, or a write, would not block; an error or a hang-up counts. Any number of
  /// tasks may wait at once.
  detail::io_task<void> wait_readable();
  detail::io_task<void> wait_writable();
};

}  // namespace weft::io
