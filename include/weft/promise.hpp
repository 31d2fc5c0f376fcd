#pragma once

#include <concepts>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

#include <weft/future.hpp>

namespace weft {

namespace detail {

class promise_state : public future_state {
 public:
  /// False if the future was cancelled. Throws `std::logic_error` the second time.
  bool begin_completion();
  void complete(std::exception_ptr error) noexcept;
  /// The promise lets go.
  void abandon() noexcept;
  bool cancel(stop_batch& stops) noexcept final;

 private:
  bool end_early(outcome why) noexcept;

  std::atomic<bool> completed_{false};
};

template <class T>
class typed_promise_state final : public promise_state {
 public:
  result_slot<T> slot;

 private:
  void* result() noexcept override { return &slot; }
};

[[noreturn]] void throw_promise_misuse(const char* what);

}  // namespace detail

/// Completes a `future` from any thread or C callback. If it is destroyed first, the waiter gets
/// `std::future_error` (broken promise).
///
/// Cancellation: cancelling the future, or a wait on it, makes it ready at once. The setters then
/// give false, and leave their argument alone.
template <class T = void>
class promise {
 public:
  promise()
      : state_(new detail::typed_promise_state<T>),
        future_(detail::future_access::open<T>(*state_)) {}

  /// Works once; then it throws `std::logic_error`.
  [[nodiscard]] future<T> get_future() {
    if (!future_.valid()) detail::throw_promise_misuse("its future was taken already");
    return std::move(future_);
  }

  /// These throw `std::logic_error` if the promise was completed before.
  template <class U = T>
    requires(!std::is_void_v<T> && std::convertible_to<U, T>)
  bool set_value(U&& value) {
    return settle(
        [&](auto& slot) { detail::store_result<T>(slot.target(), std::forward<U>(value)); });
  }

  bool set_value()
    requires std::is_void_v<T>
  {
    return settle([](auto& /*slot*/) {});
  }

  bool set_exception(std::exception_ptr error) {
    if (!error) detail::throw_promise_misuse("set_exception was given no exception");
    return settle([&](auto& /*slot*/) { std::rethrow_exception(std::move(error)); });
  }

 private:
  struct abandoner {
    void operator()(detail::promise_state* state) const noexcept { state->abandon(); }
  };

  /// The waiter may destroy this promise as soon as the future is ready.
  template <class Store>
  bool settle(Store store) {
    if (state_ == nullptr) detail::throw_promise_misuse("it was moved from");
    if (!state_->begin_completion()) return false;
    std::exception_ptr error;
    try {
      store(state_->slot);
    } catch (...) {
      error = std::current_exception();
    }
    state_->complete(std::move(error));
    return true;
  }

  std::unique_ptr<detail::typed_promise_state<T>, abandoner> state_;
  future<T> future_;
};

}  // namespace weft
