#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <cstdint>
#include <exception>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/duration.hpp>

namespace weft::detail {

/// Each has a rate limit of its own, so that a flood of one hides no other.
enum class topic : std::uint8_t { error, rejection, stall, threads, io, trace };

/// An executor's `on_error` and its lines in the log. Futures may keep it alive.
class reporter {
 public:
  using handler = std::function<void(std::exception_ptr)>;

  reporter(std::string name, handler on_error) noexcept;

  /// For errors that belong to no executor.
  static reporter& without_executor() noexcept;

  [[nodiscard]] std::string_view name() const noexcept { return name_; }
  [[nodiscard]] std::int64_t reported_count() const noexcept;

  /// Counts an error that nobody else will see, and gives it to `on_error` or the log.
  void report(std::exception_ptr error, std::string_view job_name = {}) noexcept;

  /// Logs the parts as one line.
  template <std::convertible_to<std::string_view>... Parts>
  void warn(topic subject, const Parts&... parts) noexcept {
    write(subject, {std::string_view(parts)...});
  }

  /// Calls a user's hook if there is one, and reports its exception.
  template <class Hook, class... Args>
  void call_hook(const Hook& hook, const Args&... args) noexcept {
    if (!hook) return;
    try {
      hook(args...);
    } catch (...) {
      report(std::current_exception());
    }
  }

  /// Logs how many lines the rate limits have left out since they last said so.
  void flush() noexcept;

  /// The executor is gone, and what its handler captured may be too. Errors are logged from now on.
  void forget_handler() noexcept;

 private:
  struct rate_limit {
    time_point window_end;
    int lines = 0;
    std::int64_t left_out = 0;
  };

  void write(topic subject, std::initializer_list<std::string_view> parts) noexcept;

  std::string name_;
  handler on_error_;
  // Relaxed: a statistic, and a flag that the user orders by destroying the executor first.
  std::atomic<std::int64_t> reported_{0};
  std::atomic<bool> handler_forgotten_{false};
  futex_mutex lock_;
  std::array<rate_limit, 6> limits_;
};

/// The `what()` of an exception, valid while `error` is.
std::string_view describe(const std::exception_ptr& error) noexcept;

/// `text` with control characters and backslashes escaped, so that it stays on its line.
std::string printable(std::string_view text);

}  // namespace weft::detail
