#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

namespace weft {

namespace detail {
class thread_starter;
}

struct thread_options {
  /// Threads are called `name-M`, with M from 1. Empty gives `<pool name>-thread-M`. The kernel
  /// keeps 15 bytes, so the part before the number is cut to fit.
  std::string name{};
  /// In bytes, at least 128 KiB. Zero keeps the system's default.
  std::int64_t stack_size = 0;
  /// The CPUs that every thread may run on. Empty gives those of the thread that made the pool.
  std::vector<int> cpus{};
  /// Run on each thread, before its first job and after its last. Exceptions go to `on_error`.
  std::function<void()> on_start{};
  std::function<void()> on_stop{};
};

/// How a pool makes its threads: from `thread_options`, or by a function of yours.
class thread_factory {
 public:
  /// Starts a thread that runs `body`. It fails by throwing, or by giving a thread that is not
  /// joinable. It is called under the pool's lock, so it must not use that pool.
  using function = std::function<std::thread(std::function<void()> body)>;

  thread_factory() = default;
  // NOLINTBEGIN(google-explicit-constructor): these stand on the right of a designated initializer.
  thread_factory(thread_options options) : options_(std::move(options)) {}
  template <std::convertible_to<function> F>
  thread_factory(F start) : start_(std::move(start)), custom_(true) {}
  // NOLINTEND(google-explicit-constructor)

 private:
  friend detail::thread_starter;

  thread_options options_;
  function start_;
  bool custom_ = false;
};

}  // namespace weft
