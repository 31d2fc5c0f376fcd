#pragma once

// What the two backends share: who may touch what, and how an operation starts, stops and ends.
//
//   R1. The *owner lock* guards the backend and each operation's `stage`. The host's thread holds
//       it even while it sleeps, and other threads only try it. An exclusive host needs none.
//   R2. Any other thread posts to the *inbox*, which has a lock of its own: to start an operation
//       and to cancel one. The task cannot resume during that call, so the reactor outlives it.
//   R3. A cancellation may be posted after the operation has ended. Its task then withdraws it, so
//       an operation is alive for as long as it is in the inbox.
//   R4. An operation ends only when the kernel has let go of it, and its result outranks a stop.
//   R5. Only `wait` resets the eventfd that `wake` writes. Were `poll_for_owner` to, an owner that
//       is about to sleep would miss its wake-up.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/detail/poller.hpp>
#include <weft/io/backend.hpp>

#include "reactor/operation.hpp"
#include "reactor/readiness_set.hpp"
#include "system.hpp"

namespace weft::detail {

struct helper_pools;

class reactor : public poller {
 public:
  /// The reactor that serves the running task, made on first use.
  static reactor& current();

  ~reactor() override;

  // Any thread.

  void start(io_operation& fresh) noexcept;
  void abort(io_operation& stopping) noexcept;
  void withdraw(io_operation& ended) noexcept;
  helper_pools& helpers();
  [[nodiscard]] virtual io::backend kind() const noexcept = 0;

  void poll() noexcept final;
  void wait(time_point deadline) noexcept final;
  void wake() noexcept final;
  void poll_for_owner() noexcept final;
  [[nodiscard]] std::int64_t in_flight() const noexcept final;
  [[nodiscard]] int event_descriptor() const noexcept final { return watched_.fd(); }

 protected:
  using timeout = std::optional<std::chrono::nanoseconds>;
  static constexpr std::chrono::nanoseconds no_wait{0};

  reactor(poller_host& host, bool has_ring);

  // Under the owner lock.

  /// Takes an operation of the kind that a ring can do.
  virtual void submit(io_operation& fresh) noexcept = 0;
  /// Hurries one that `submit` has kept.
  virtual void cancel_submitted(io_operation& /*stopping*/) noexcept {}
  /// Submits and completes what it can. Unless `limit` is `no_wait`, it first waits that long for
  /// an event or a `wake`.
  virtual void run(timeout limit) noexcept = 0;

  /// Performs the operation once its descriptor is ready.
  void watch(io_operation& waiting) noexcept;
  /// True if it has ended an operation.
  bool serve_watched(timeout limit) noexcept;
  void end(io_operation& over, int result) noexcept;
  /// Gives file work to a helper thread. For a fresh operation this needs no lock.
  void offload(io_operation& work) noexcept;

  readiness_set watched_;
  unique_fd wake_fd_;
  bool was_woken_ = false;

 private:
  class owner_lock;

  /// Asks the owner to look at an operation that is fresh or stopping (R2).
  void post(io_operation& changed) noexcept;
  void begin(io_operation& fresh) noexcept;
  void cancel(io_operation& stopping) noexcept;
  void end_each(operation_list& ended) noexcept;
  void deliver(io_operation& over, int result) noexcept;
  void run_and_follow_up(timeout limit) noexcept;
  bool read_inbox() noexcept;
  io_operation* next_posted() noexcept;

  poller_host& host_;
  bool exclusive_;
  bool has_ring_;
  futex_mutex owner_lock_;
  std::atomic<std::int64_t> in_flight_{0};  // Always relaxed: it is only a gauge.

  futex_mutex inbox_lock_;
  intrusive_list<io_operation, in_inbox> inbox_;
  // Always relaxed: a hint that saves the lock. A sleeper hears of it through `unpark`.
  std::atomic<bool> has_posted_{false};

  futex_mutex helpers_lock_;
  std::shared_ptr<helper_pools> helpers_;
};

}  // namespace weft::detail
