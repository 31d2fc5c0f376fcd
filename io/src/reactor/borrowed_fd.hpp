#pragma once

#include <sys/types.h>

#include <cerrno>
#include <concepts>
#include <optional>
#include <stop_token>

#include <weft/coro/detail/futex_mutex.hpp>

namespace weft::detail {

/// Another library's descriptor, for the length of one wait.
///
/// That library may close it as soon as it has asked the task to stop, which is before the wait has
/// ended. So the request itself gives the descriptor back: it waits for a system call that is under
/// way, and forbids later ones. Results are 0 or a negative `errno`.
class borrowed_fd {
 public:
  explicit borrowed_fd(int number) noexcept : number_(number) {}

  /// In the task that is to wait.
  int begin() noexcept;

  [[nodiscard]] int number() const noexcept { return number_; }

  /// Returns `system_call()`, or -ECANCELED once the descriptor has been given back.
  template <std::invocable SystemCall>
  int use(SystemCall system_call) noexcept {
    const lock_guard lock(lock_);
    return is_given_back_ ? -ECANCELED : system_call();
  }

  /// During a `use`: whether the number stands for the file that it did at `begin`, as far as an
  /// inode can tell. All eventfds, timerfds and the like share one.
  [[nodiscard]] bool has_same_inode() const noexcept;

 private:
  struct give_back {
    void operator()() const noexcept;
    borrowed_fd* lent;
  };

  int number_;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  futex_mutex lock_;
  bool is_given_back_ = false;  // Guarded by `lock_`.
  std::optional<std::stop_callback<give_back>> on_stop_;
};

}  // namespace weft::detail
