#pragma once

#include <cstdint>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/detail/intrusive_list.hpp>
#include <weft/coro/detail/wait.hpp>

namespace weft::detail {

class wait_queue;

/// A wait in a `wait_queue`.
class queued_wait : public wait, public list_hook<queued_wait> {
 public:
  bool await_ready() { return may_skip() && attempt(false); }

 protected:
  /// `side` tells a channel's senders from its receivers.
  explicit queued_wait(wait_queue& queue, std::uint8_t side = 0,
                       wait_source source = wait_source::inside) noexcept
      : wait(source), queue_(queue), side_(side) {}
  ~queued_wait() = default;

  /// Under the queue's lock: does the operation if it need not wait. Waits that it releases go
  /// into `woken`.
  virtual bool try_now(class wake_list& woken) = 0;

  void finish();

 private:
  friend wait_queue;

  bool attempt(bool or_queue);
  bool start() final { return !attempt(true); }
  void abort(stop_batch& stops) noexcept final;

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

 private:
  friend wait_queue;
  intrusive_list<queued_wait> waits_;
};

/// The lock and the FIFO of waiters inside a mutex, a semaphore, an event, a latch or a channel.
///
/// A cancelled wait stays listed until its canceller takes it out. Signallers step over it and the
/// destructor waits for it, so a canceller never finds the object gone.
class wait_queue : public futex_mutex {
 public:
  wait_queue() = default;
  wait_queue(const wait_queue&) = delete;
  wait_queue& operator=(const wait_queue&) = delete;
  /// Tasks that still wait throw `std::logic_error`.
  ~wait_queue();

  // Under the lock.

  /// Moves the first live wait into `woken` and returns it, if it is on `side`.
  queued_wait* wake_one(wake_list& woken, std::uint8_t side = 0) noexcept;
  void wake_all(wake_list& woken, std::uint8_t side = 0) noexcept;

 private:
  friend queued_wait;
  intrusive_list<queued_wait> waits_;
};

/// The result of a call such as `mutex::lock`: a movable description, from which `co_await` builds
/// the immovable `Awaiter`.
template <class Awaiter, class Argument>
class [[nodiscard("weft: nothing happens until you co_await it")]] operation {
 public:
  explicit operation(Argument argument) noexcept : argument_(argument) {}
  Awaiter operator co_await() const { return Awaiter(argument_); }

 private:
  Argument argument_;
};

}  // namespace weft::detail
