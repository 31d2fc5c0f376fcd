#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/coro/detail/checks.hpp>
#include <weft/coro/detail/wait_queue.hpp>
#include <weft/coro/errors.hpp>

namespace weft {

namespace detail {
[[noreturn]] void throw_sent_twice();
}

struct unbounded_t {
  explicit unbounded_t() = default;
};

/// In place of a `channel`'s capacity: it has none.
inline constexpr unbounded_t unbounded{};

/// A FIFO between any number of sending and receiving tasks, on any executors. Waiters are served
/// in the order they came, and a woken one may destroy the channel.
template <std::move_constructible T>
class channel {
  class send_wait;
  class receive_wait;
  class receive_many_wait;

  struct batch {
    channel* owner;
    std::size_t limit;
  };

  class [[nodiscard("weft: nothing is sent until you co_await it")]] sending {
   public:
    sending(channel& owner, T&& value) : owner_(&owner), value_(std::move(value)) {}
    send_wait operator co_await() noexcept { return send_wait(*owner_, value_, used_); }

   private:
    channel* owner_;
    T value_;
    bool used_ = false;
  };

 public:
  /// With a `capacity` of zero, each send waits for a receiver. Throws `std::invalid_argument` if
  /// it is negative.
  explicit channel(std::int64_t capacity)
      : capacity_(static_cast<std::size_t>(detail::not_negative(capacity, "channel capacity"))) {}

  /// No send ever waits, so only the senders' own restraint limits the memory that it holds.
  explicit channel(unbounded_t /*tag*/) : capacity_(std::numeric_limits<std::size_t>::max()) {}

  /// Waits for room and adds `value`. Throws `channel_closed_error` if the channel is closed first.
  /// With g++ 12, name an aggregate first: `co_await send(message{text})` frees `text` twice. No
  /// signature can tell that call from a safe one; `weft-check-awaits` finds it.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: throws `cancelled_error`, and then `value` was not sent.
  sending send(T value) { return sending(*this, std::move(value)); }

  /// Waits for a value. Returns an empty optional once the channel is closed and drained.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: throws `cancelled_error`, and then no value was taken.
  detail::operation<receive_wait, channel*> receive() noexcept {
    return detail::operation<receive_wait, channel*>(this);
  }

  /// Returns a vector of the values that can be had at once, up to `limit`. If there are none, it
  /// waits for one. The vector is empty only once the channel is closed and drained. Throws
  /// `std::invalid_argument` unless `limit` is above zero.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: throws `cancelled_error`, and then no value was taken.
  detail::operation<receive_many_wait, batch> receive_many(std::int64_t limit) {
    detail::above_zero(limit, "the limit of receive_many");
    return detail::operation<receive_many_wait, batch>({this, static_cast<std::size_t>(limit)});
  }

  /// Sends without waiting, from any thread. False, with `value` untouched, if the channel is full.
  /// Throws `channel_closed_error` if it is closed.
  [[nodiscard]] bool try_send(T&& value) {
    detail::wake_list woken;
    const detail::brief_lock_guard lock(queue_);
    if (closed_) throw channel_closed_error();
    return put(value, woken);
  }
  [[nodiscard]] bool try_send(const T& value) { return try_send(T(value)); }

  /// Receives without waiting, from any thread. Empty if no value is there.
  [[nodiscard]] std::optional<T> try_receive() {
    std::optional<T> value;
    detail::wake_list woken;
    const detail::brief_lock_guard lock(queue_);
    take(value, woken);
    return value;
  }

  /// Refuses further sends, those that wait included. What was sent can still be received.
  void close() noexcept {
    detail::wake_list woken;
    const detail::lock_guard lock(queue_);
    closed_ = true;
    queue_.wake_all(woken, senders);
    queue_.wake_all(woken, receivers);
  }

  [[nodiscard]] bool is_closed() const noexcept {
    const detail::lock_guard lock(queue_);
    return closed_;
  }

  /// The values in the buffer at this moment.
  [[nodiscard]] std::int64_t size() const noexcept {
    const detail::lock_guard lock(queue_);
    return static_cast<std::int64_t>(buffer_.size());
  }

 private:
  static constexpr std::uint8_t senders = 0, receivers = 1;

  class send_wait final : public detail::queued_wait {
   public:
    send_wait(channel& owner, T& value, bool& used) noexcept
        : queued_wait(owner.queue_, senders), owner_(owner), value_(value), used_(used) {}

    void await_resume() { settle().throw_if_failed(); }
    detail::status settle() noexcept {
      if (sent_ && !std::is_trivially_copyable_v<T>) used_ = true;
      detail::status ended = queued_wait::settle();
      if (sent_ || !ended.ok()) return ended;
      if (error_) return detail::status(std::move(error_));
      return detail::status::of([] { return channel_closed_error(); });
    }
    static void take() noexcept {}
    [[nodiscard]] const char* waits_for() const noexcept override { return "channel send"; }

    /// Gives the value to `accept`. If moving it throws, that is the sender's error.
    template <class Accept>
    bool hand_to(Accept accept) noexcept {
      try {
        accept(std::move(value_));
        sent_ = true;
      } catch (...) {
        error_ = std::current_exception();
      }
      return sent_;
    }

   private:
    bool try_locked(detail::wake_list& woken) override {
      if (used_ && selection() != nullptr) detail::throw_sent_twice();
      sent_ = !owner_.closed_ && owner_.put(value_, woken);
      return sent_ || owner_.closed_;
    }

    channel& owner_;
    T& value_;
    bool& used_;  // Whether an earlier await has moved the value away.
    std::exception_ptr error_;
    bool sent_ = false;
  };

  class receive_wait : public detail::queued_wait {
   public:
    explicit receive_wait(channel* owner) noexcept
        : queued_wait(owner->queue_, receivers), owner_(*owner) {}

    std::optional<T> await_resume() {
      settle().throw_if_failed();
      return take();
    }
    detail::status settle() noexcept {
      detail::status ended = queued_wait::settle();
      return error_ ? detail::status(std::move(error_)) : std::move(ended);
    }
    std::optional<T> take() { return std::move(value_); }
    [[nodiscard]] const char* waits_for() const noexcept override { return "channel receive"; }

    /// The receiver is woken whatever happens, so it shares an error in moving the value.
    void accept(T& value) {
      try {
        value_.emplace(std::move(value));
      } catch (...) {
        error_ = std::current_exception();
        throw;
      }
    }

   protected:
    channel& owner_;
    std::optional<T> value_;

   private:
    bool try_locked(detail::wake_list& woken) override {
      return owner_.take(value_, woken) || owner_.closed_;
    }

    std::exception_ptr error_;
  };

  /// If it has to wait, a sender hands it one value as it would any other receiver.
  class receive_many_wait final : public receive_wait {
   public:
    explicit receive_many_wait(batch wanted) noexcept
        : receive_wait(wanted.owner), limit_(wanted.limit) {}

    std::vector<T> await_resume() {
      this->settle().throw_if_failed();
      return take();
    }
    std::vector<T> take() {
      if (this->value_.has_value()) values_.push_back(std::move(*this->value_));
      return std::move(values_);
    }

   private:
    bool try_locked(detail::wake_list& woken) override {
      channel& owner = this->owner_;
      const std::size_t count = owner.available(limit_);
      values_.reserve(count > 0 ? count : 1);  // So that nothing allocates once a value is taken.
      const auto append = [this](T&& sent) { values_.push_back(std::move(sent)); };
      try {
        while (values_.size() < count) {
          if (!owner.take_with(append, woken)) break;
        }
      } catch (...) {
        // The value that would not move is still first, so the next receive meets it.
        if (values_.empty()) throw;
      }
      return !values_.empty() || owner.closed_;
    }

    std::size_t limit_;
    std::vector<T> values_;
  };

  bool put(T& value, detail::wake_list& woken) {
    if (detail::queued_wait* const receiver = queue_.wake_one(woken, receivers)) {
      static_cast<receive_wait*>(receiver)->accept(value);
      return true;
    }
    if (buffer_.size() == capacity_) return false;
    buffer_.push_back(std::move(value));
    return true;
  }

  /// The values in the buffer and those of the senders that wait.
  [[nodiscard]] std::size_t available(std::size_t at_most) const noexcept {
    const std::size_t buffered = buffer_.size();
    return buffered >= at_most ? at_most : buffered + queue_.count(senders, at_most - buffered);
  }

  bool take(std::optional<T>& value, detail::wake_list& woken) {
    return take_with([&](T&& sent) { value.emplace(std::move(sent)); }, woken);
  }

  template <class Accept>
  bool take_with(Accept accept, detail::wake_list& woken) {
    if (buffer_.empty()) return take_from_sender(woken, accept);
    accept(std::move(buffer_.front()));
    buffer_.pop_front();
    take_from_sender(woken, [&](T&& sent) { buffer_.push_back(std::move(sent)); });
    return true;
  }

  template <class Accept>
  bool take_from_sender(detail::wake_list& woken, Accept accept) noexcept {
    while (detail::queued_wait* const sender = queue_.wake_one(woken, senders)) {
      if (static_cast<send_wait*>(sender)->hand_to(accept)) return true;
    }
    return false;
  }

  // Guarded by `queue_`, which is last so that its destructor waits for a signaller to leave.
  std::deque<T> buffer_;
  std::size_t capacity_;
  bool closed_ = false;
  mutable detail::wait_queue queue_;
};

}  // namespace weft
