#pragma once

#include <concepts>
#include <type_traits>

#include <weft/coro/task.hpp>

namespace weft::detail {

/// Calls `call`, and awaits its result if that is awaitable. That may refer to the captures.
template <class Result = void, std::invocable Call>
task<Result> call_and_await(Call call) {
  if constexpr (awaitable<std::invoke_result_t<Call&>>) {
    auto called = as_task(call());
    auto ended = co_await try_await(called);
    if constexpr (std::same_as<decltype(ended), status>) {
      co_await propagate(ended);
    } else {
      [[maybe_unused]] auto value = co_await propagate(ended);
      if constexpr (!std::is_void_v<Result>) co_return static_cast<Result>(value);
    }
  } else {
    call();
    co_return;
  }
}

}  // namespace weft::detail
