#pragma once

// How weft's threads keep out of the way of the program's signals.

#include <csignal>

namespace weft::detail {

/// Changes the calling thread's mask, as `pthread_sigmask(how, set)` does, for its own life.
class [[nodiscard]] signal_mask_guard {
 public:
  signal_mask_guard(int how, const sigset_t& set) noexcept;
  signal_mask_guard(const signal_mask_guard&) = delete;
  signal_mask_guard& operator=(const signal_mask_guard&) = delete;
  ~signal_mask_guard();

  [[nodiscard]] bool was_blocked(int number) const noexcept;

 private:
  sigset_t before_;
};

/// Holds back the SIGPIPE of a write that has no MSG_NOSIGNAL.
class [[nodiscard]] sigpipe_guard {
 public:
  sigpipe_guard() noexcept;

  /// After a write that may have raised one. One that was pending before is not ours, and stays.
  void discard_signal() const noexcept;

 private:
  signal_mask_guard blocked_;
  bool was_pending_ = false;
};

/// For a thread that weft keeps for itself: blocks all but the signals that its own faults and
/// terminal I/O raise, so that none is delivered here that the program blocks on its own threads.
void block_signals_on_this_thread() noexcept;

/// The calling thread's mask, without what `block_signals_on_this_thread` has added.
sigset_t inheritable_signal_mask() noexcept;

}  // namespace weft::detail
