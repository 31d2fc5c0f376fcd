#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/message_ring.hpp>
#include <weft/coro/errors.hpp>

namespace weft {

/// A value that any thread may read or replace, and whose changes tasks on any executors wait for.
/// Only the latest is kept. It is never copied or destroyed under a lock.
template <std::copy_constructible T>
class watch {
  using shared_subscription = std::shared_ptr<detail::subscription>;
  class change_wait;

 public:
  /// Remembers which value it has seen, at first the one that was there at `subscribe`. It may move
  /// between tasks and threads, and outlive the watch. A call throws `std::logic_error` if another
  /// is under way, or if the subscriber is empty or was moved from.
  class [[nodiscard]] subscriber {
   public:
    subscriber() noexcept = default;
    subscriber(subscriber&&) noexcept = default;
    subscriber& operator=(subscriber&&) noexcept = default;
    ~subscriber() = default;

    /// A copy of the latest value, which then counts as seen. So `changed` misses no later one.
    [[nodiscard]] T get() {
      detail::subscription_reader reader(subscription_.get());
      const detail::numbered_message latest = reader.latest();
      T copy(latest.as<T>());
      reader.move_past(latest);
      return copy;
    }

    /// Waits until the latest value is one that it has not seen, and returns that as `get` does.
    /// Returns an empty optional once the watch is closed and its last value is seen.
    ///
    /// Resumes on: the caller's executor.
    /// Cancellation: throws `cancelled_error`, and then no value counts as seen.
    detail::operation<change_wait, shared_subscription> changed() noexcept {
      return detail::operation<change_wait, shared_subscription>(subscription_);
    }

   private:
    friend watch;
    explicit subscriber(const std::shared_ptr<detail::message_ring>& ring)
        : subscription_(std::make_shared<detail::subscription>(ring)) {}

    shared_subscription subscription_;
  };

  explicit watch(T initial)
      : ring_(std::make_shared<detail::message_ring>(share(std::move(initial)))) {}
  watch(const watch&) = delete;
  watch& operator=(const watch&) = delete;
  ~watch() { close(); }

  subscriber subscribe() const { return subscriber(ring_); }

  /// A copy of the latest value. To wait for the next, read through a `subscriber` instead.
  [[nodiscard]] T get() const { return ring_->latest().template as<T>(); }

  /// Replaces the value, which is a change even if the two are equal. Throws
  /// `channel_closed_error` if the watch is closed.
  void set(T value) { ring_->publish(share(std::move(value))); }

  /// Sets the value to `fn(value)`, as one step. `fn` runs under no lock, and runs again if another
  /// change came first.
  template <std::invocable<const T&> F>
    requires std::convertible_to<std::invoke_result_t<F&, const T&>, T>
  void update(F fn) {
    for (;;) {
      const detail::numbered_message latest = ring_->latest();
      if (ring_->publish(share(fn(latest.as<T>())), latest.number)) return;
    }
  }

  /// Refuses further changes. The last value can still be read.
  void close() noexcept { ring_->close(); }
  [[nodiscard]] bool is_closed() const noexcept { return ring_->is_closed(); }

 private:
  class change_wait final : public detail::subscription_wait {
   public:
    explicit change_wait(const shared_subscription& source)
        : subscription_wait(detail::subscription_reader(source.get())) {}

    std::optional<T> await_resume() {
      settle().throw_if_failed();
      return take();
    }
    std::optional<T> take() {
      detail::subscription_reader reader = take_reader();
      std::optional<T> copy;
      if (const detail::numbered_message next = reader.next(); next.value) {
        copy.emplace(next.as<T>());
        reader.move_past(next);
      }
      return copy;
    }
    [[nodiscard]] const char* waits_for() const noexcept override { return "watch change"; }
  };

  static std::shared_ptr<const void> share(T&& value) {
    return std::make_shared<const T>(std::move(value));
  }

  std::shared_ptr<detail::message_ring> ring_;
};

}  // namespace weft
