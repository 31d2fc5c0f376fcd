#pragma once

// The interface that the reactor of `io/` implements. Nothing here knows io_uring or epoll.

#include <cstdint>
#include <memory>
#include <string_view>

#include <weft/coro/duration.hpp>

namespace weft::detail {

/// A source of I/O completions, owned by one thread of an executor.
///
/// It is destroyed with the executor, on any thread, when no operation is in flight.
class poller {
 public:
  poller() = default;
  poller(const poller&) = delete;
  poller& operator=(const poller&) = delete;
  virtual ~poller() = default;

  /// Owner: submits what is pending and completes what is done, without blocking.
  virtual void poll() noexcept = 0;
  /// Owner: like `poll`, but blocks until something completes, `wake` is called or `deadline`
  /// comes. It may return early.
  virtual void wait(time_point deadline) noexcept = 0;
  /// Any thread: ends the current `wait`, or the next one.
  virtual void wake() noexcept = 0;
  /// Another thread: `poll` on behalf of an owner that seems stuck, where the kernel allows it.
  /// It never waits for the owner.
  virtual void poll_for_owner() noexcept = 0;
  /// Any thread: operations that have begun and not completed.
  [[nodiscard]] virtual std::int64_t in_flight() const noexcept = 0;
};

/// The thread that owns a poller.
class poller_host {
 public:
  /// Whether the caller is that thread. Tasks of a `thread_pool` never are.
  [[nodiscard]] virtual bool is_current_thread() const noexcept = 0;
  /// Whether one and the same thread creates the poller and does all polling, and `poll_for_owner`
  /// is of no use.
  [[nodiscard]] virtual bool is_exclusive() const noexcept = 0;
  /// Any thread: makes the owner poll soon, waking it only if it sleeps.
  virtual void unpark() noexcept = 0;
  /// Writes a rate-limited warning with the executor's name.
  virtual void log_io_warning(std::string_view message) noexcept = 0;

 protected:
  ~poller_host() = default;
};

using poller_factory = std::unique_ptr<poller> (*)(poller_host& host);

/// The poller that serves the running task, made by `make` on first use.
poller& current_poller(poller_factory make);

}  // namespace weft::detail
