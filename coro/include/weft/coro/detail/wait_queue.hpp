#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/detail/intrusive_list.hpp>
#include <weft/coro/detail/wait.hpp>

namespace weft::detail {

class wait_queue;

/// A wait in a `wait_queue`.
class queued_wait : public wait, public list_hook<queued_wait>, public selectable {
 public:
  status settle() noexcept {
    status ended = wait::settle();
    return orphaned_ ? orphan_error() : std::move(ended);
  }

  [[nodiscard]] wait_queue& queue() const noexcept { return queue_; }

  /// False if the operation is sure to have to wait. It takes no lock.
  [[nodiscard]] bool may_be_ready() const noexcept;

  // Under the queue's lock.

  /// Does the operation if it need not wait. Waits that it releases go into `woken`.
  bool attempt(class wake_list& woken);
  void enqueue() noexcept;

 protected:
  /// `side` tells a channel's senders from its receivers.
  explicit queued_wait(wait_queue& queue, std::uint8_t side = 0,
                       wait_source source = wait_source::inside) noexcept
      : wait(source), queue_(queue), side_(side) {}
  ~queued_wait() = default;

 private:
  friend wait_queue;

  /// The operation itself, for `attempt`.
  virtual bool try_locked(wake_list& woken) = 0;
  /// Called under the lock once an abort has unlisted the wait, which may have held others up.
  virtual void left_queue(wake_list& /*woken*/) noexcept {}

  bool try_now() final;
  bool start() final;
  void abort(stop_batch& stops) noexcept final;
  queued_wait* as_queued() noexcept final { return this; }
  status orphan_error() const noexcept;

  wait_queue& queue_;
  std::uint8_t side_;
  bool orphaned_ = false;
};

/// Claimed waits. The destructor completes them; declare it before taking the lock, so that
/// nothing touches the object once a woken task may destroy it.
class wake_list {
 public:
  wake_list() = default;
  wake_list(const wake_list&) = delete;
  wake_list& operator=(const wake_list&) = delete;
  ~wake_list() {
    while (queued_wait* const woken = waits_.pop_front()) woken->complete();
  }

  /// Completes them now, for a caller that is delivering `stops`. That keeps the stack flat.
  void complete(stop_batch& stops) noexcept {
    while (queued_wait* const woken = waits_.pop_front()) woken->complete(stops);
  }

 private:
  friend wait_queue;
  intrusive_list<queued_wait> waits_;
};

/// Whether a wait that is not ready shows that no other on its side is. That holds for a channel's
/// receivers, but not for subscribers, each of which has its own place.
enum class waiters : bool { differ, are_alike };

/// The lock and the FIFO of waiters inside a mutex, a semaphore, an event, a latch or a channel.
///
/// A wait that was cancelled, or has lost a `select`, stays listed until it is aborted. Signallers
/// step over it and the destructor waits for it, so an abort never finds the object gone.
class wait_queue : public futex_mutex {
 public:
  wait_queue() = default;
  explicit wait_queue(waiters kind) noexcept : waiters_(kind) {}
  wait_queue(const wait_queue&) = delete;
  wait_queue& operator=(const wait_queue&) = delete;
  /// Tasks that still wait throw `std::logic_error`.
  ~wait_queue() { orphan_waiters(); }

  // Under the lock. Whoever makes a side ready must call one of these, even if nobody waits.

  /// Moves the first live wait on `side` into `woken`, and returns it or null.
  queued_wait* wake_one(wake_list& woken, std::uint8_t side = 0) noexcept {
    queued_wait* const first = sides_[side].empty() ? nullptr : claim_first(woken, sides_[side]);
    if (first == nullptr) set_blocked(side, false);
    return first;
  }
  void wake_all(wake_list& woken, std::uint8_t side = 0) noexcept;

  // Under the lock too. These see the waits that are about to be aborted as well.

  /// Null if none is listed.
  [[nodiscard]] queued_wait* front(std::uint8_t side = 0) const noexcept {
    return sides_[side].front();
  }
  [[nodiscard]] std::size_t count(std::uint8_t side, std::size_t at_most) const noexcept;
  /// Moves `listed` into `woken`. False if it is no longer live.
  bool try_wake(wake_list& woken, queued_wait& listed) noexcept;

 protected:
  /// The work of the destructor, for a derived class whose members an abort uses.
  void orphan_waiters() noexcept;

 private:
  friend queued_wait;

  static bool claim(wake_list& woken, intrusive_list<queued_wait>& waits,
                    queued_wait& listed) noexcept;
  static queued_wait* claim_first(wake_list& woken, intrusive_list<queued_wait>& waits) noexcept;
  void set_blocked(std::uint8_t side, bool blocked) noexcept {
    blocked_[side].store(blocked, std::memory_order_relaxed);
  }

  /// Whether an attempt on each side has failed, and nothing has come since that could let one
  /// succeed. Relaxed: it changes under the lock, and a wait tries under the lock before it queues.
  /// It is never set where the waiters differ.
  std::array<std::atomic<bool>, 2> blocked_{};
  waiters waiters_ = waiters::are_alike;
  std::array<intrusive_list<queued_wait>, 2> sides_;
};

inline bool queued_wait::may_be_ready() const noexcept {
  return !queue_.blocked_[side_].load(std::memory_order_relaxed);
}

}  // namespace weft::detail
