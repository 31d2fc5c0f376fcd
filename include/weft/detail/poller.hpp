#pragma once

// The interface that the reactor of `io/` implements. Nothing here knows io_uring or epoll.

#include <cstdint>
#include <exception>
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
  /// Only under `polled_by::any_callers`: a descriptor that is readable while `poll` has an event
  /// to take.
  [[nodiscard]] virtual int event_descriptor() const noexcept = 0;
};

/// Which threads use a poller.
enum class polled_by : std::uint8_t {
  several,     ///< weft's own, and more than one.
  one_worker,  ///< One of weft's creates it and does all polling.
  one_caller,  ///< The same, but the thread is the program's. It destroys the poller, and lives on.
  any_callers,  ///< The program's threads, which run its own code between polls.
};

constexpr bool is_exclusive(polled_by threads) noexcept {
  return threads == polled_by::one_worker || threads == polled_by::one_caller;
}

/// The thread that owns a poller.
class poller_host {
 public:
  /// Whether the caller is that thread. Tasks of a `thread_pool` never are.
  [[nodiscard]] virtual bool is_current_thread() const noexcept = 0;
  [[nodiscard]] virtual polled_by threads() const noexcept = 0;
  /// Any thread: makes the owner poll soon, waking it only if it sleeps.
  virtual void unpark() noexcept = 0;

 protected:
  ~poller_host() = default;
};

using poller_factory = std::unique_ptr<poller> (*)(poller_host& host);

/// The poller that serves the running task, made by `make` on first use. While that fails, another
/// worker's stands in if there is one.
poller& current_poller(poller_factory make);

/// Writes a rate-limited warning with the name of the running task's executor.
void log_io_warning(std::string_view message, std::string_view cause) noexcept;

/// Passes `error` to the running task's `on_error`. Outside a task it goes to the log.
void report_io_error(const std::exception_ptr& error) noexcept;

}  // namespace weft::detail
