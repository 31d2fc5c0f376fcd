#pragma once

#include <initializer_list>
#include <memory>

#include <weft/coro/task.hpp>
#include <weft/io/detail/io_task.hpp>

namespace weft::detail {
class signal_subscription;
}

namespace weft::io {

/// Catches signals for as long as it lives, whatever threads exist and whatever they block, and
/// queues them for `wait`. Every set that names a signal gets it, and the last to go restores its
/// earlier action, as does a `fork` in the child.
class signal_set {
 public:
  /// As in `signal_set stop{SIGINT, SIGTERM}`. Throws `std::invalid_argument` for no signal, or one
  /// that cannot be caught or waited for (SIGKILL, SIGSEGV).
  signal_set(std::initializer_list<int> numbers);
  signal_set(signal_set&& other) noexcept;
  signal_set& operator=(signal_set&& other) noexcept;
  /// A pending `wait` fails with `std::errc::bad_file_descriptor`.
  ~signal_set();

  /// Returns the oldest signal that has not been given yet. One task may wait at a time. The
  /// result is a `task<int>`, and also an arm for `select`.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: throws `cancelled_error`, and no signal is lost.
  detail::io_task<int> wait();

 private:
  std::unique_ptr<detail::signal_subscription> subscription_;
};

}  // namespace weft::io
