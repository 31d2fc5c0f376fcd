#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/coro/detail/message_ring.hpp>
#include <weft/coro/errors.hpp>

namespace weft {

/// Gives a copy of each value to each subscriber, on any executors, all in the same order. No
/// sender waits: a subscriber that falls too far behind loses its oldest values, and is told.
///
/// A value is stored once, until all have read it. It is never copied or destroyed under a lock.
template <std::copy_constructible T>
class broadcast {
  using shared_subscription = std::shared_ptr<detail::subscription>;
  class receive_wait;

 public:
  struct message {
    T value;
    /// How many values this subscriber lost just before this one.
    std::int64_t missed;
  };

  /// Receives what is sent after `subscribe`. It may move between tasks and threads, and outlive
  /// the broadcast. A call throws `std::logic_error` if another is under way, or if the subscriber
  /// is empty or was moved from.
  class [[nodiscard]] subscriber {
   public:
    subscriber() noexcept = default;
    subscriber(subscriber&&) noexcept = default;
    subscriber& operator=(subscriber&&) noexcept = default;
    ~subscriber() = default;

    /// Waits for a `message`. Returns an empty optional once the broadcast is closed and this
    /// subscriber has read the rest. If the copy throws, the message stays for the next call.
    ///
    /// Resumes on: the caller's executor.
    /// Cancellation: throws `cancelled_error`, and then no message was taken.
    detail::operation<receive_wait, shared_subscription> receive() noexcept {
      return detail::operation<receive_wait, shared_subscription>(subscription_);
    }

    /// Receives without waiting, from any thread. Empty if no message is there.
    [[nodiscard]] std::optional<message> try_receive() {
      return read(detail::subscription_reader(subscription_.get()));
    }

   private:
    friend broadcast;
    explicit subscriber(const std::shared_ptr<detail::message_ring>& ring)
        : subscription_(std::make_shared<detail::subscription>(ring)) {}

    shared_subscription subscription_;
  };

  /// A subscriber may be `capacity` values behind before it loses one. Throws
  /// `std::invalid_argument` unless that is above zero.
  explicit broadcast(std::int64_t capacity)
      : ring_(std::make_shared<detail::message_ring>(
            detail::above_zero(capacity, "broadcast capacity"))) {}
  broadcast(const broadcast&) = delete;
  broadcast& operator=(const broadcast&) = delete;
  ~broadcast() { close(); }

  subscriber subscribe() const { return subscriber(ring_); }

  /// Sends without waiting, from any thread. Without subscribers, `value` is dropped. Throws
  /// `channel_closed_error` if the broadcast is closed.
  void send(T value) { ring_->publish(std::make_shared<const T>(std::move(value))); }

  /// Refuses further sends. What was sent can still be received.
  void close() noexcept { ring_->close(); }
  [[nodiscard]] bool is_closed() const noexcept { return ring_->is_closed(); }

  /// The subscribers at this moment.
  [[nodiscard]] std::int64_t subscriber_count() const noexcept { return ring_->subscriber_count(); }

 private:
  class receive_wait final : public detail::subscription_wait {
   public:
    explicit receive_wait(const shared_subscription& source)
        : subscription_wait(detail::subscription_reader(source.get())) {}

    std::optional<message> await_resume() {
      settle().throw_if_failed();
      return take();
    }
    std::optional<message> take() { return read(take_reader()); }
    [[nodiscard]] const char* waits_for() const noexcept override { return "broadcast receive"; }
  };

  static std::optional<message> read(detail::subscription_reader reader) {
    std::optional<message> copy;
    if (const detail::numbered_message next = reader.next(); next.value) {
      copy.emplace(next.as<T>(), reader.missed_before(next));
      reader.move_past(next);
    }
    return copy;
  }

  std::shared_ptr<detail::message_ring> ring_;
};

}  // namespace weft
