#pragma once

#include <cstdint>

#include <weft/coro/detail/wait_queue.hpp>

namespace weft::detail {

/// A count that tasks wait to reach zero: the inside of `event` and `latch`.
class countdown {
  class zero_wait final : public queued_wait {
   public:
    explicit zero_wait(countdown* owner) noexcept
        : queued_wait(owner->queue_, 0, owner->source_), owner_(*owner), name_(owner->name_) {}

    void await_resume() { settle().throw_if_failed(); }
    static void take() noexcept {}
    [[nodiscard]] const char* waits_for() const noexcept override { return name_; }

   private:
    bool try_locked(wake_list& /*woken*/) override { return owner_.count_ == 0; }

    countdown& owner_;
    const char* name_;
  };

 public:
  using waiting = operation<zero_wait, countdown*>;

  /// `name` is for the task dump.
  countdown(const char* name, std::int64_t count, wait_source source = wait_source::inside) noexcept
      : name_(name), count_(count), source_(source) {}

  waiting wait() noexcept { return waiting(this); }

  /// False, with no change, if that would take the count below zero.
  bool subtract(std::int64_t amount) noexcept;
  void reset(std::int64_t count) noexcept;
  [[nodiscard]] bool is_zero() const noexcept;

 private:
  const char* name_;
  std::int64_t count_;  // Guarded by `queue_`.
  wait_source source_;
  mutable wait_queue queue_;
};

}  // namespace weft::detail
