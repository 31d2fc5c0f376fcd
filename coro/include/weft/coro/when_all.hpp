#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/coro/detail/fork_join.hpp>
#include <weft/coro/task.hpp>

namespace weft {

namespace detail {

/// The result of `when_all(a, b, ...)`.
template <class... Ts>
class [[nodiscard("weft: nothing happens until you co_await it")]] all_of_tuple {
  static constexpr std::int32_t count = sizeof...(Ts);
  using indices = std::index_sequence_for<Ts...>;

  class awaiter : public fork_join {
   public:
    explicit awaiter(std::tuple<task<Ts>...>& children) noexcept : children_(children) {}

    [[gnu::always_inline]] bool await_ready() { return fork(indices()); }

    [[gnu::always_inline]] std::tuple<tuple_value<Ts>...> await_resume() {
      finish();
      return collect(indices());
    }

   private:
    template <std::size_t I>
    [[gnu::always_inline]] frame& release() noexcept {
      return task_access::release(std::get<I>(children_), std::get<I>(results_).target());
    }

    template <std::size_t... Is>
    [[gnu::always_inline]] bool fork(std::index_sequence<Is...> /*all*/) {
      (task_access::require_frame(std::get<Is>(children_)), ...);
      if constexpr (count == 2) {
        return fork_two([this]() -> frame& { return release<0>(); },
                        [this]() -> frame& { return release<1>(); });
      } else {
        return fork_many(count, [this](std::int64_t i) -> frame& {
          frame* child = nullptr;
          ((i == Is ? child = &release<Is>() : nullptr), ...);
          return *child;
        });
      }
    }

    template <std::size_t... Is>
    [[gnu::always_inline]] std::tuple<tuple_value<Ts>...> collect(
        std::index_sequence<Is...> /*all*/) {
      return std::tuple<tuple_value<Ts>...>(take_value(std::get<Is>(results_))...);
    }

    std::tuple<task<Ts>...>& children_;
    std::tuple<result_slot<Ts>...> results_;
  };

 public:
  [[gnu::always_inline]] explicit all_of_tuple(task<Ts>&&... children) noexcept
      : children_(std::move(children)...) {}

  [[gnu::always_inline]] awaiter operator co_await() noexcept { return awaiter(children_); }

 private:
  std::tuple<task<Ts>...> children_;
};

/// The result of `when_all(std::array)`.
template <class T, std::size_t N>
class [[nodiscard("weft: nothing happens until you co_await it")]] all_of_array {
  class awaiter : public fork_join {
   public:
    explicit awaiter(std::array<task<T>, N>& children) noexcept : children_(children) {}

    [[gnu::always_inline]] bool await_ready() {
      for (const task<T>& child : children_) task_access::require_frame(child);
      return fork_many(N, [this](std::size_t i) -> frame& {
        return task_access::release(children_[i], results_[i].target());
      });
    }

    auto await_resume() {
      finish();
      if constexpr (!std::is_void_v<T>) return collect(std::make_index_sequence<N>());
    }

   private:
    template <std::size_t... Is>
    std::array<stored_value<T>, N> collect(std::index_sequence<Is...> /*all*/) {
      return {results_[Is].take()...};
    }

    std::array<task<T>, N>& children_;
    std::array<result_slot<T>, N> results_;
  };

 public:
  template <class A, std::size_t... Is>
  all_of_array(std::array<A, N>& children, std::index_sequence<Is...> /*all*/)
      : children_{as_task(children[Is])...} {}

  awaiter operator co_await() noexcept { return awaiter(children_); }

 private:
  std::array<task<T>, N> children_;
};

/// Throws `std::length_error` for more children than a join can count.
std::int32_t checked_child_count(std::size_t count);

/// The result of `when_all(std::vector)`.
template <class T>
class [[nodiscard("weft: nothing happens until you co_await it")]] all_of_vector {
  /// Such results are written straight into the vector that is returned.
  static constexpr bool in_place =
      plain_result<T> && std::is_trivial_v<T> && !std::is_same_v<T, bool>;

  class awaiter : public fork_join {
   public:
    explicit awaiter(std::vector<task<T>>& children)
        : children_(children), results_(std::is_void_v<T> ? 0 : children.size()) {}

    bool await_ready() {
      for (const task<T>& child : children_) task_access::require_frame(child);
      return fork_many(checked_child_count(children_.size()), [this](std::size_t i) -> frame& {
        return task_access::release(children_[i], target(i));
      });
    }

    auto await_resume() {
      finish();
      if constexpr (in_place) {
        return std::move(results_);
      } else if constexpr (!std::is_void_v<T>) {
        std::vector<stored_value<T>> values;
        values.reserve(results_.size());
        for (result_slot<T>& result : results_) values.push_back(result.take());
        return values;
      }
    }

   private:
    result_target<T>* target(std::size_t i) noexcept {
      if constexpr (std::is_void_v<T>) {
        return nullptr;
      } else if constexpr (in_place) {
        return &results_[i];
      } else {
        return results_[i].target();
      }
    }

    std::vector<task<T>>& children_;
    std::vector<std::conditional_t<in_place, T, result_slot<T>>> results_;
  };

 public:
  explicit all_of_vector(std::vector<task<T>>&& children) noexcept
      : children_(std::move(children)) {}

  awaiter operator co_await() { return awaiter(children_); }

 private:
  std::vector<task<T>> children_;
};

/// `Element` is `A&&` to move the awaitables out of the vector, or `A&` to borrow them.
template <class Element, class A>
all_of_vector<await_result_t<A>> all_of_elements(std::vector<A>& awaitables) {
  using result = await_result_t<A>;
  if constexpr (std::is_same_v<A, task<result>>) {
    return all_of_vector<result>(std::move(awaitables));
  } else {
    std::vector<task<result>> children;
    children.reserve(awaitables.size());
    for (A& each : awaitables) children.push_back(as_task(static_cast<Element>(each)));
    return all_of_vector<result>(std::move(children));
  }
}

}  // namespace detail

/// Fork-join: runs the awaitables side by side, in parallel where the executor has the threads.
/// Gives a tuple of their results, with `std::monostate` for void.
///
/// All of them end before the caller goes on, so they may borrow its locals. The first exception
/// cancels the others and is rethrown; further ones go to the executor's `on_error`.
///
/// Resumes on: the caller's executor.
/// Cancellation: reaches every child. A task that is already cancelled throws and starts none.
template <awaitable... As>
[[gnu::always_inline]] inline detail::wrapping<detail::all_of_tuple<await_result_t<As>...>, As...>
when_all(As&&... awaitables) {
  return detail::all_of_tuple<await_result_t<As>...>(
      detail::as_task(std::forward<As>(awaitables))...);
}

/// The same for a vector. Gives a vector of the results in order, or void.
template <awaitable A>
detail::all_of_vector<await_result_t<A>> when_all(std::vector<A>&& awaitables) {
  return detail::all_of_elements<A&&>(awaitables);
}

/// The same for a named vector. Tasks are moved out of it; other awaitables are borrowed.
template <awaitable A>
detail::all_of_vector<await_result_t<A>> when_all(std::vector<A>& awaitables) {
  return detail::all_of_elements<A&>(awaitables);
}

/// The same for a named array, with no allocation. Gives an array of the results, or void.
template <awaitable A, std::size_t N>
detail::all_of_array<await_result_t<A>, N> when_all(std::array<A, N>& awaitables) {
  return {awaitables, std::make_index_sequence<N>()};
}

template <awaitable A, std::size_t N>
detail::all_of_array<await_result_t<A>, N> when_all(std::array<A, N>&& awaitables) {
  static_assert(!detail::compiler_breaks_temporaries || sizeof(A) == 0,
                "weft: g++ 12 frees the elements of a temporary std::array twice in a statement "
                "with co_await. Name the array first, and pass it without std::move.");
  static_assert(detail::is_task<A>, "weft: name the array first; its elements are borrowed.");
  return when_all(awaitables);
}

}  // namespace weft
