#pragma once

#include <atomic>
#include <coroutine>
#include <cstdint>
#include <exception>
#include <source_location>
#include <stop_token>
#include <utility>

#include <weft/coro/detail/wait.hpp>
#include <weft/coro/duration.hpp>

namespace weft::detail {

class future_watcher {
 public:
  virtual void future_ready() noexcept = 0;

 protected:
  ~future_watcher() = default;
};

/// How work ended. Only `error` carries an exception, so cancelling allocates and throws nothing.
enum class outcome : std::uint8_t { value, error, cancelled, rejected, abandoned };

/// What a `future` shares with its job or promise. It is counted, and born with one reference.
class future_state : public work {
 public:
  future_state(const future_state&) = delete;
  future_state& operator=(const future_state&) = delete;

  void retain() noexcept;
  void release() noexcept;

  /// Takes a reference for a new future, before the state is shared.
  void open_future() noexcept;
  /// Gives that reference up. An error that nobody took is reported.
  void close_future() noexcept;

  [[nodiscard]] bool is_ready() const noexcept { return has(ready); }
  [[nodiscard]] bool has_open_future() const noexcept { return has(has_future); }
  [[nodiscard]] bool is_taken() const noexcept { return has(taken); }
  [[nodiscard]] bool is_cancelled() const noexcept { return has(ended_cancelled); }
  /// Of a ready state: whether its promise was destroyed first.
  [[nodiscard]] bool is_abandoned() const noexcept { return outcome_ == outcome::abandoned; }

  /// Blocks the thread. `call` names the public function, for the error if blocking is refused.
  /// False after `timeout`, or a request on `stop`.
  bool wait_for(any_duration timeout, const char* call,
                const std::stop_token& stop = std::stop_token());
  /// False if it is ready already; otherwise `watcher` is told, once.
  bool watch(future_watcher& watcher);
  /// Undoes `watch`. False if it is too late, and the watcher is told.
  bool unwatch() noexcept;
  /// Of a ready state: how it ended. If that is ok, the caller may empty the `result`. Works once.
  status take_status() noexcept;
  /// Like `take_status` for one of many readers, who leave the `result` in place.
  status share_status() noexcept;
  /// The `result` after `take_status`, whose failure is thrown.
  void* take();
  /// Its `result_slot`.
  [[nodiscard]] virtual void* result() noexcept = 0;

  /// True if the work will now never start.
  virtual bool cancel(stop_batch& stops) noexcept = 0;
  /// The executor whose threads run a job, and the outermost strand that it is in, if any. They may
  /// be gone, so these are only for comparing.
  [[nodiscard]] virtual const scheduler* runs_on() const noexcept { return nullptr; }
  [[nodiscard]] virtual const scheduler* runs_in() const noexcept { return nullptr; }
  /// Whether the caller is part of the work that would complete it.
  [[nodiscard]] virtual bool is_callers_own() const noexcept { return false; }

  /// For the job of a `run`, whose wait must not be refused once it is admitted.
  void set_part_of_caller() noexcept { is_part_of_caller_ = true; }
  [[nodiscard]] bool is_part_of_caller() const noexcept { return is_part_of_caller_; }

 protected:
  // `status_`. Every change is acq_rel and every read acquire, each paired with the others: setting
  // `ready` publishes the outcome, `watched` the watcher, and clearing `claimed` the job.
  static constexpr std::uint32_t ready = 1, taken = 2, watched = 4, sleeper = 8, has_future = 16,
                                 claimed = 32, cancel_requested = 64, admitted = 128, awaited = 256,
                                 ended_cancelled = 512, has_strand = 1024;
  /// The bits from here up count the stop requests that have woken a sleeper.
  static constexpr std::uint32_t one_stop = 2048;

  future_state() noexcept : work{} {}
  virtual ~future_state() = default;

  [[nodiscard]] bool has(std::uint32_t bits) const noexcept {
    return (status_.load(std::memory_order_acquire) & bits) != 0;
  }
  /// Returns the bits from before.
  std::uint32_t set(std::uint32_t bits) noexcept {
    return status_.fetch_or(bits, std::memory_order_acq_rel);
  }
  /// `set` for a caller that shares its reference with no other thread. If that is the only one, as
  /// for a job without a future, it needs no read-modify-write.
  std::uint32_t set_as_owner(std::uint32_t bits) noexcept {
    // Acquire pairs with drop_reference(). Whoever gets the reference from us sees the store.
    if (references_.load(std::memory_order_acquire) != 1) return set(bits);
    const std::uint32_t before = status_.load(std::memory_order_relaxed);
    status_.store(before | bits, std::memory_order_release);
    return before;
  }
  /// `set`, and wakes the threads in `block_until`.
  std::uint32_t announce(std::uint32_t bits) noexcept;
  /// False at `deadline`, or after a request on `stop`.
  bool block_until(std::uint32_t bits, time_point deadline, const std::stop_token& stop) noexcept;

  /// `release` for a future or a promise, which may lie in the result of another.
  void release_handle() noexcept;

  /// Makes it ready. The caller holds a reference, as for `set_as_owner`.
  void publish() noexcept;
  /// Reports an error that `must_be_seen`, unless somebody has.
  void report_if_unseen() noexcept;
  virtual void report(std::exception_ptr error) noexcept;

  std::atomic<std::uint32_t> status_{0};
  std::atomic<std::uint16_t> references_{1};
  outcome outcome_ = outcome::value;
  bool is_part_of_caller_ = false;
  std::exception_ptr error_;

 private:
  /// Gives up a reference. True if it was the last.
  bool drop_reference() noexcept;
  /// Of a ready state whose exception, if any, is `error`.
  [[nodiscard]] status status_with(std::exception_ptr error) const noexcept;

  future_watcher* watcher_ = nullptr;
};

/// A wait until a future is ready. Aborting it leaves the job alone.
class readiness_wait : public wait, protected future_watcher {
 public:
  [[nodiscard]] const char* waits_for() const noexcept final;
  [[nodiscard]] wait_target target() const noexcept final { return {.future = &state_}; }

 protected:
  readiness_wait(future_state& state, if_stopped policy) noexcept;
  ~readiness_wait() { state_.release(); }

  future_state& state_;

 private:
  bool try_now() final { return state_.is_ready(); }
  bool start() final;
  void abort(stop_batch& stops) noexcept override;
  void future_ready() noexcept override { complete(); }
};

/// The awaiter of `future::ready`.
class ready_wait final : public readiness_wait, public selectable {
 public:
  /// Throws `std::logic_error` for null.
  explicit ready_wait(future_state* state);

  void await_resume() { settle().throw_if_failed(); }
  static void take() noexcept {}
};

/// The awaiter of a future, in a weft task or in another library's coroutine.
class future_wait : public readiness_wait, private work {
 public:
  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> waiting,
                     std::source_location where = std::source_location::current()) {
    if constexpr (std::derived_from<Promise, frame>) {
      return wait::await_suspend(waiting, where);
    } else {
      foreign_ = waiting;
      return !state_.is_ready() && state_.watch(*this);
    }
  }

  status settle() noexcept;

 protected:
  explicit future_wait(future_state& state) noexcept
      : readiness_wait(state, if_stopped::start_and_abort), work{} {}
  ~future_wait() = default;

 private:
  void abort(stop_batch& stops) noexcept final;
  void future_ready() noexcept final;

  std::coroutine_handle<> foreign_;
};

/// What a task on this thread waits for, if it waits for `state`.
wait_source source_of(const future_state& state) noexcept;
/// Throws `std::logic_error`, naming `call`, if the caller is part of the job of `state`.
void require_not_own(const future_state& state, const char* call);
/// The same for a task under `sync_wait` that holds up the last thread or the strand of that job.
void require_thread_for(const future_state& state);

[[noreturn]] void throw_empty_future();

}  // namespace weft::detail
