#pragma once

// The inside of `broadcast` and `watch`: numbered messages, and each subscriber's place among them.
//
//   M1. No code of the user's runs under the lock. A message is built before it is published, is
//       copied through a reference of the reader's own, and dies with the last such reference.
//   M2. A subscriber moves past a message only once it has its copy, so neither a cancellation nor
//       a copy that throws loses one.
//   M3. A subscription has one reader at a time. So a reader that was woken finds a message, or
//       else the ring is closed.

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include <weft/coro/detail/wait_queue.hpp>

namespace weft::detail {

struct numbered_message {
  template <class T>
  [[nodiscard]] const T& as() const noexcept {
    return *static_cast<const T*>(value.get());
  }

  std::shared_ptr<const void> value;
  std::int64_t number = 0;
};

/// The newest messages that some subscriber has yet to read, up to a capacity.
class message_ring {
 public:
  /// For a broadcast.
  explicit message_ring(std::int64_t capacity) : capacity_(capacity) {}
  /// For a watch: it holds one message, also after all have read it.
  explicit message_ring(std::shared_ptr<const void> initial);

  /// Throws `channel_closed_error`. With `after`, it does nothing and returns false unless that is
  /// the number of the latest message.
  bool publish(std::shared_ptr<const void> value, std::optional<std::int64_t> after = std::nullopt);
  /// Of a watch.
  [[nodiscard]] numbered_message latest() const noexcept;

  void close() noexcept;
  [[nodiscard]] bool is_closed() const noexcept;
  [[nodiscard]] std::int64_t subscriber_count() const noexcept;

 private:
  friend class subscription;
  friend class subscription_reader;
  friend class subscription_wait;

  struct entry {
    std::shared_ptr<const void> value;
    std::int64_t unread_by;
  };

  void mark_read(std::int64_t number) noexcept;

  // Under the lock.
  [[nodiscard]] std::int64_t end() const noexcept { return first_ + std::ssize(entries_); }
  entry& at(std::int64_t number) noexcept;
  void pop_front() noexcept;

  // Guarded by `queue_`, which is last so that its destructor waits for a signaller to leave.
  std::deque<entry> entries_;
  std::int64_t first_ = 0;  // The number of the first entry.
  std::int64_t capacity_;
  std::int64_t subscribers_ = 0;
  bool closed_ = false;
  mutable wait_queue queue_{waiters::differ};
};

/// A place in a ring, at first behind its last message. A subscriber shares it with its pending
/// wait, so either may go first.
class subscription {
 public:
  explicit subscription(std::shared_ptr<message_ring> ring) noexcept;
  subscription(const subscription&) = delete;
  subscription& operator=(const subscription&) = delete;
  ~subscription();

 private:
  friend class subscription_reader;
  friend class subscription_wait;

  std::shared_ptr<message_ring> ring_;
  std::int64_t next_;  // The number of the first message that it has not read. The reader's own.
  std::atomic<bool> has_reader_ = false;
};

/// The sole use of a subscription (M3).
class subscription_reader {
 public:
  /// Throws `std::logic_error` if `source` is null or has a reader.
  explicit subscription_reader(subscription* source);
  subscription_reader(subscription_reader&& other) noexcept
      : source_(std::exchange(other.source_, nullptr)) {}
  subscription_reader& operator=(subscription_reader&&) = delete;
  ~subscription_reader();

  /// The oldest that is unread. Its value is null if there is none.
  [[nodiscard]] numbered_message next() const noexcept;
  [[nodiscard]] numbered_message latest() const noexcept { return source_->ring_->latest(); }
  /// How many were pushed out of the ring, unread, before `message`.
  [[nodiscard]] std::int64_t missed_before(const numbered_message& message) const noexcept {
    return message.number - source_->next_;
  }
  void move_past(const numbered_message& message) noexcept;

 private:
  friend class subscription_wait;

  subscription* source_;
};

/// A wait until a subscription has a message or its ring is closed. It takes nothing.
class subscription_wait : public queued_wait {
 protected:
  explicit subscription_wait(subscription_reader reader) noexcept
      : queued_wait(reader.source_->ring_->queue_), reader_(std::move(reader)) {}
  ~subscription_wait() = default;

  /// The awaiter lives to the end of its statement, which may go on to use the subscriber.
  subscription_reader take_reader() noexcept { return std::move(reader_); }

 private:
  bool try_locked(wake_list& woken) final;

  subscription_reader reader_;
};

}  // namespace weft::detail
