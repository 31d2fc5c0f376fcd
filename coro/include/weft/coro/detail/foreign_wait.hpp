#pragma once

#include <coroutine>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/wait.hpp>

namespace weft::detail {

/// A wait on another library's awaitable. That library is handed a proxy coroutine, whose
/// resumption sends the real task home. It cannot be cancelled.
class foreign_wait : public wait {
 public:
  [[nodiscard]] const char* waits_for() const noexcept override { return "another library"; }

 protected:
  foreign_wait() noexcept : wait(wait_source::outside_event, if_stopped::start_and_abort) {}
  ~foreign_wait() = default;

  /// Calls the foreign `await_suspend`, and returns the coroutine to run next.
  virtual std::coroutine_handle<> suspend_foreign(std::coroutine_handle<> proxy) = 0;

 private:
  bool start() override;
  void abort(stop_batch& /*stops*/) noexcept override {}
};

template <class A>
class foreign_awaiter final : public foreign_wait {
 public:
  explicit foreign_awaiter(A&& awaitable) : inner_(get_awaiter(std::forward<A>(awaitable))) {}

  decltype(auto) await_resume() {
    settle().throw_if_failed();
    return inner_.await_resume();
  }

 private:
  bool try_now() override { return static_cast<bool>(inner_.await_ready()); }

  std::coroutine_handle<> suspend_foreign(std::coroutine_handle<> proxy) override {
    using outcome = decltype(inner_.await_suspend(proxy));
    if constexpr (std::is_void_v<outcome>) {
      inner_.await_suspend(proxy);
      return std::noop_coroutine();
    } else if constexpr (std::is_same_v<outcome, bool>) {
      if (inner_.await_suspend(proxy)) return std::noop_coroutine();
      return proxy;
    } else {
      return inner_.await_suspend(proxy);
    }
  }

  awaiter_of<A> inner_;
};

}  // namespace weft::detail
