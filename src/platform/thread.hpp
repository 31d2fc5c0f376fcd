#pragma once

// src/platform: what weft needs from Linux and the processor, such as threads, affinity masks and
// CPU quotas. Nothing here knows of tasks or executors.

#include <pthread.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include <weft/thread_factory.hpp>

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

/// Runs a thread's `body`. A thread may get the id of one that has ended, and `std::stop_callback`
/// then takes the two for one and does not synchronise. So each begins after all that have ended.
void run_after_ended_threads(const std::function<void()>& body);

}  // namespace weft::detail
