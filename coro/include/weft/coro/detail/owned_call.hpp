#pragma once

#include <concepts>
#include <functional>
#include <stop_token>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/coro/task.hpp>

namespace weft::detail {

/// Calls `fn` with `args`, behind the running task's stop token if it takes one.
template <class F, class... Args>
  requires std::invocable<F&, std::stop_token, Args...> || std::invocable<F&, Args...>
decltype(auto) invoke_with_token(F& fn, Args&&... args) {
  if constexpr (std::invocable<F&, std::stop_token, Args...>) {
    return std::invoke(fn, this_thread.node->token(), std::forward<Args>(args)...);
  } else {
    return std::invoke(fn, std::forward<Args>(args)...);
  }
}

/// A callable for weft to run: it may take a `std::stop_token` before `Args`.
template <class F, class... Args>
concept job_callable = std::invocable<std::decay_t<F>&, std::stop_token, Args...> ||
                       std::invocable<std::decay_t<F>&, Args...>;

template <class F, class... Args>
using invoke_result =
    decltype(invoke_with_token(std::declval<std::decay_t<F>&>(), std::declval<Args>()...));

template <class F, class... Args>
inline constexpr bool returns_task = is_task<invoke_result<F, Args...>>;

template <class R>
struct unwrap_task {
  using type = std::conditional_t<std::is_rvalue_reference_v<R>, std::remove_cvref_t<R>, R>;
};
template <class R>
  requires is_task<R>
struct unwrap_task<R> {
  using type = typename std::remove_cvref_t<R>::value_type;
};

/// What a call returns in the end: its own result, or that of the task it returns.
template <class F, class... Args>
using job_result = typename unwrap_task<invoke_result<F, Args...>>::type;

template <class T>
task<> discard_result(task<T> child) {
  auto ended = co_await try_await(child);
  static_cast<void>(co_await propagate(ended));
}

/// A callable with copies of its arguments, to be kept until its task has ended.
template <class F, class... Args>
class owned_call {
 public:
  template <class G, class... Given>
  explicit owned_call(std::in_place_t /*tag*/, G&& fn, Given&&... args)
      : fn_(std::forward<G>(fn)), args_(std::forward<Given>(args)...) {}

  decltype(auto) operator()() {
    return std::apply(
        [this](Args&... args) -> decltype(auto) {
          return invoke_with_token(fn_, std::move(args)...);
        },
        args_);
  }

 private:
  F fn_;
  [[no_unique_address]] std::tuple<Args...> args_;
};

template <class F, class... Args>
owned_call(std::in_place_t, F&&, Args&&...) -> owned_call<std::decay_t<F>, std::decay_t<Args>...>;

}  // namespace weft::detail
