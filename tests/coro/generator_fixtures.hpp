#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include <weft/coro/generator.hpp>

#include "fixtures.hpp"

namespace weft::testing {

/// 0 to `count - 1`, without a wait.
inline generator<int> count_to(int count) {
  for (int i = 0; i < count; ++i) co_yield i;
}

/// The same, each after `delay`.
inline generator<int> count_slowly(int count, std::chrono::nanoseconds delay,
                                   tracker /*held*/ = nullptr) {
  for (int i = 0; i < count; ++i) {
    co_await sleep_for(delay);
    co_yield i;
  }
}

/// `count_to`, and after `delay` the error "source failed".
inline generator<int> count_then_fail(int count, std::chrono::nanoseconds delay) {
  for (int i = 0; i < count; ++i) co_yield i;
  co_await fail_after(delay, "source failed");
}

template <class T>
task<std::vector<T>> collect(generator<T>& source) {
  std::vector<T> values;
  for (;;) {
    std::optional<T> value = co_await source.next();
    if (!value.has_value()) co_return values;
    values.push_back(std::move(*value));
  }
}

inline void run_scope(test_executor& loop, const std::function<task<>(scope&)>& body) {
  loop.block_on(with_scope(body));
}

}  // namespace weft::testing
