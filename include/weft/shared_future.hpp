#pragma once

#include <chrono>
#include <concepts>
#include <coroutine>
#include <memory>
#include <source_location>
#include <stop_token>
#include <type_traits>
#include <utility>

#include <weft/detail/completion_list.hpp>
#include <weft/future.hpp>

namespace weft {

namespace detail {

/// What the copies of a `shared_future` and their waits own together.
class shared_state {
 public:
  /// Throws `std::logic_error` if the result was taken, or a task waits for it.
  explicit shared_state(future_state* source);

  [[nodiscard]] const completion_list& completion() const noexcept { return completion_; }
  [[nodiscard]] future_state& source() const noexcept { return completion_.future_at(0); }

 private:
  completion_list completion_;
};

/// The awaiter of `shared_future::ready`.
class shared_ready_wait : public completion_list::growth_wait {
 public:
  /// Throws `std::logic_error` for null.
  explicit shared_ready_wait(const std::shared_ptr<const shared_state>& shared);

  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> task,
                     std::source_location where = std::source_location::current()) {
    require_thread_for_job();
    return wait::await_suspend(task, where);
  }

  [[nodiscard]] wait_target target() const noexcept final { return {.future = &source()}; }

 protected:
  [[nodiscard]] future_state& source() const noexcept { return shared_->source(); }

 private:
  shared_ready_wait(const std::shared_ptr<const shared_state>& shared, const future_state& source);
  void require_thread_for_job() const;

  std::shared_ptr<const shared_state> shared_;
};

/// The result of `shared_future::ready`, which counts as a copy.
class [[nodiscard("weft: nothing happens until you co_await it")]] shared_readiness {
 public:
  explicit shared_readiness(std::shared_ptr<const shared_state> shared) noexcept
      : shared_(std::move(shared)) {}
  shared_ready_wait operator co_await() const { return shared_ready_wait(shared_); }

 private:
  std::shared_ptr<const shared_state> shared_;
};

/// `const T&`, or `T` if that is a reference or void.
template <class T>
using shared_reference =
    std::conditional_t<std::is_void_v<T>, void, std::add_lvalue_reference_t<const T>>;

/// Of a `result_slot<T>` that holds a value.
template <class T>
shared_reference<T> shared_value_in(void* slot) noexcept {
  if constexpr (plain_result<T>) {
    return *static_cast<result_slot<T>*>(slot)->target();
  } else if constexpr (!std::is_void_v<T>) {
    return **static_cast<result_slot<T>*>(slot)->target();
  }
}

/// The awaiter of a `shared_future`.
template <class T>
class shared_value_wait final : public shared_ready_wait {
 public:
  using shared_ready_wait::shared_ready_wait;

  T await_resume() {
    settle().throw_if_failed();
    return take();
  }
  status settle() noexcept {
    status waited = shared_ready_wait::settle();
    return waited.ok() ? source().share_status() : std::move(waited);
  }
  T take() {
    static_assert(std::is_void_v<T> || std::copy_constructible<T>,
                  "weft: co_await copies a shared_future's result. To read it in place, co_await "
                  "ready() and then call get().");
    return shared_value_in<T>(source().result());
  }
};

}  // namespace detail

/// A `future` that can be copied, and whose result any number of tasks and threads can read. Make
/// one with `future::share`. Its const members may be called from several threads at once.
///
/// Dropping the last copy lets the job run on, and an exception that nobody took goes to the
/// executor's `on_error`, once. The blocking members are refused where `future`'s are.
template <class T = void>
class shared_future {
  struct holder {
    explicit holder(future<T>& source) : shared(&detail::future_access::state_of(source)) {
      owned = std::move(source);  // Last, so that a failure leaves it with the caller.
    }
    future<T> owned;
    detail::shared_state shared;
  };

  using state_pointer = std::shared_ptr<const detail::shared_state>;

 public:
  using value_type = T;

  /// An empty one, to assign to. Waiting on it throws `std::logic_error`.
  shared_future() noexcept = default;

  /// False once it has been moved from.
  [[nodiscard]] bool valid() const noexcept { return shared_ != nullptr; }
  [[nodiscard]] bool is_ready() const noexcept { return valid() && shared_->source().is_ready(); }
  /// Whether it is ready with `cancelled_error`. After `co_await ready()`, which throws only for
  /// the caller's own cancellation, this tells of the job's.
  [[nodiscard]] bool is_cancelled() const noexcept {
    return valid() && shared_->source().is_cancelled();
  }

  // These block as `future`'s do. They return a `const T&`, which lives as long as any copy.

  // NOLINTBEGIN(modernize-use-nodiscard): the caller may want only the exception.
  detail::shared_reference<T> get() const { return get_for(std::chrono::nanoseconds::max()); }

  detail::shared_reference<T> get_interruptibly(const std::stop_token& stop) const {
    wait_or_throw("shared_future::get_interruptibly", stop);
    return get();
  }

  detail::shared_reference<T> get_for(any_duration timeout) const {
    if (!source().wait_for(timeout, "shared_future::get")) throw timeout_error();
    source().share_status().throw_if_failed();
    return detail::shared_value_in<T>(source().result());
  }
  // NOLINTEND(modernize-use-nodiscard)

  void wait() const { source().wait_for(std::chrono::nanoseconds::max(), "shared_future::wait"); }

  void wait_interruptibly(const std::stop_token& stop) const {
    wait_or_throw("shared_future::wait_interruptibly", stop);
  }

  [[nodiscard]] bool wait_for(any_duration timeout) const {
    return source().wait_for(timeout, "shared_future::wait_for");
  }

  /// Cancels the job for every waiter, as `future::cancel` does.
  bool cancel() const noexcept {
    const state_pointer kept = shared_;  // A waiter that wakes may destroy this copy.
    detail::stop_batch stops;
    return kept != nullptr && kept->source().cancel(stops);
  }

  /// Returns a copy of the result or throws the job's exception, without holding a thread. It is
  /// also an arm for `select`.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: throws `cancelled_error` at once. The job and the other waiters go on.
  detail::shared_value_wait<T> operator co_await() const {
    return detail::shared_value_wait<T>(shared_);
  }

  /// The same, but it leaves the result or the exception for `get`.
  detail::shared_readiness ready() const noexcept { return detail::shared_readiness(shared_); }

 private:
  friend future<T>;

  explicit shared_future(future<T>&& source) {
    const auto both = std::make_shared<const holder>(source);
    shared_ = state_pointer(both, &both->shared);
  }

  void wait_or_throw(const char* call, const std::stop_token& stop) const {
    if (!source().wait_for(std::chrono::nanoseconds::max(), call, stop)) throw cancelled_error();
  }

  [[nodiscard]] detail::future_state& source() const {
    if (shared_ == nullptr) detail::throw_empty_future();
    return shared_->source();
  }

  state_pointer shared_;
};

}  // namespace weft
