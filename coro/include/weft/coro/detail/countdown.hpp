#pragma once

#include <cstdint>

#include <weft/coro/detail/wait_queue.hpp>

namespace weft::detail {

/// A count that tasks wait to reach zero: the inside of `event` and `latch`.
class countdown {
  struct request {
    countdown* owner;
    wait_source source;
  };

  class zero_wait final : public queued_wait {
   public:
    explicit zero_wait(request asked) noexcept
        : queued_wait(asked.owner->queue_, 0, asked.source),
          owner_(*asked.owner),
          name_(owner_.name_) {}

    void await_resume() { settle().throw_if_failed(); }
    static void take() noexcept {}
    [[nodiscard]] const char* waits_for() const noexcept override { return name_; }

   private:
    bool try_locked(wake_list& /*woken*/) override { return owner_.count_ == 0; }

    countdown& owner_;
    const char* name_;
  };

 public:
  using waiting = operation<zero_wait, request>;

  /// `name` is for the task dump.
  countdown(const char* name, std::int64_t count) noexcept : name_(name), count_(count) {}

  waiting wait(wait_source source = wait_source::inside) noexcept {
    return waiting({.owner = this, .source = source});
  }

  /// False, with no change, if that would take the count below zero.
  bool subtract(std::int64_t amount) noexcept;
  void reset(std::int64_t count) noexcept;
  [[nodiscard]] bool is_zero() const noexcept;

 private:
  const char* name_;
  std::int64_t count_;  // Guarded by `queue_`.
  mutable wait_queue queue_;
};

}  // namespace weft::detail
