#pragma once

#include <liburing.h>
#include <unistd.h>

#include <cstdint>

namespace weft::detail {

/// The sets of set-up flags, best first. They need Linux 6.1, 5.19 and 5.15.
enum class ring_mode : std::uint8_t { defer, coop, plain };

struct ring_options {
  ring_mode best_mode = ring_mode::defer;
  unsigned entries = 256;
  /// Another thread will use it, which must `claim` it first.
  bool is_for_other_thread = false;

  friend bool operator==(const ring_options&, const ring_options&) noexcept = default;
};

/// An io_uring instance, as good as this kernel and the process's limits allow.
class ring : public io_uring {
 public:
  /// Throws `std::system_error` if there can be none.
  explicit ring(ring_options options);
  ring(const ring&) = delete;
  ring& operator=(const ring&) = delete;
  ~ring() {
    if (!is_of_parent_process()) tear_down();
  }

  /// Before each use. A deferring ring belongs to the thread that made or first claimed it. If
  /// this fails, so does that use.
  void claim() noexcept {
    if (is_disabled_) enable();
  }
  /// From Linux 5.18 on, closes its descriptor. Only the calling thread can use it then.
  void tie_to_this_thread() noexcept;
  /// Then it is not mapped here.
  [[nodiscard]] bool is_of_parent_process() const noexcept { return process_ != ::getpid(); }

  [[nodiscard]] const ring_options& options() const noexcept { return options_; }
  [[nodiscard]] ring_mode mode() const noexcept { return mode_; }

  /// Whether there are entries to submit, or completions that the kernel posts only when asked.
  [[nodiscard]] bool needs_enter() const noexcept {
    return io_uring_sq_ready(this) != 0 ||
           (__atomic_load_n(sq.kflags, __ATOMIC_RELAXED) &  // A hint; the system call orders.
            (IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW)) != 0;
  }

 private:
  int try_setup(unsigned entries) noexcept;
  int prepare() noexcept;
  void enable() noexcept;
  void tear_down() noexcept;

  ring_options options_;
  ring_mode mode_;
  bool is_disabled_ = false;
  pid_t process_ = ::getpid();
};

}  // namespace weft::detail
