#pragma once

#include <pthread.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include <weft/thread_factory.hpp>

#include "diagnostics/reporter.hpp"
#include "platform/cpu_set.hpp"

namespace weft::detail {

/// A thread of ours, or of a user's factory. `std::thread` alone cannot set a stack size.
class thread_handle {
 public:
  thread_handle() noexcept = default;
  explicit thread_handle(std::thread thread) noexcept : standard_(std::move(thread)) {}
  /// Starts a thread named `prefix` + `suffix`, with the prefix cut to fit. Throws
  /// `std::system_error`.
  thread_handle(std::string_view prefix, std::string_view suffix, const thread_options& options,
                std::function<void()> body);

  thread_handle(thread_handle&& other) noexcept { swap(other); }
  thread_handle& operator=(thread_handle&& other) noexcept;
  ~thread_handle() { join(); }

  /// Does nothing if there is no thread.
  void join() noexcept;

 private:
  void swap(thread_handle& other) noexcept;

  std::thread standard_;
  std::optional<pthread_t> native_;
};

/// Starts a pool's workers as its `thread_factory` says. For one thread at a time.
class thread_starter {
 public:
  /// Throws `std::invalid_argument` naming a bad option.
  thread_starter(thread_factory factory, reporter& log);

  /// The thread runs `on_start`, `work`, `on_stop` and `on_exit`, in that order.
  thread_handle start(std::function<void()> work, std::function<void()> on_exit);

  /// Gives the calling thread the CPUs of the thread that made the pool. A thread that is started
  /// on demand would otherwise keep the pinning of whoever happened to need it.
  void reset_affinity() noexcept;

 private:
  thread_factory factory_;
  cpu_set creator_cpus_ = cpu_set::of_this_thread();
  reporter& log_;
  std::int64_t started_ = 0;
};

}  // namespace weft::detail
