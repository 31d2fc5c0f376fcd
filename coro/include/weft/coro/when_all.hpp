#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/coro/detail/all_into.hpp>
#include <weft/coro/detail/child_slot.hpp>
#include <weft/coro/detail/fork_join.hpp>
#include <weft/coro/task.hpp>

namespace weft {

namespace detail {

// All frames are read before any is written to. A load behind a store through a loaded pointer
// waits for it wherever speculative store bypass is off, as on most cloud machines.

/// Owns a fixed number of tasks that have not started. Nothing lets its address escape, so clang
/// keeps it in registers and out of the parent's frame.
template <std::size_t N>
class child_array {
 public:
  template <class... Ts>
  [[gnu::always_inline]] explicit child_array(task<Ts>&&... children)
      : frames_{in_register(task_access::checked_frame(children))...} {
    (task_access::forget(children), ...);
  }
  child_array(child_array&& other) noexcept : frames_(other.frames_) { other.disown(); }
  child_array& operator=(child_array&&) = delete;
  [[gnu::always_inline]] ~child_array() {
    if (owns()) [[unlikely]] {
#ifdef __clang__
      destroy_unstarted(copy(std::make_index_sequence<N>()));
#else
      destroy_unstarted(frames_);  // g++ keeps every temporary in the frame anyway.
#endif
    }
  }

  [[gnu::always_inline]] std::array<frame*, N> release() {
    if (N > 0 && !owns()) [[unlikely]] {
      throw_awaited_twice();
    }
    const std::array<frame*, N> frames = copy(std::make_index_sequence<N>());
    disown();
    return frames;
  }

  [[nodiscard]] bool must_start() const noexcept { return owns() && any_must_start(frames_); }

 private:
  [[nodiscard]] bool owns() const noexcept { return N > 0 && frames_[0] != nullptr; }
  void disown() noexcept {
    if constexpr (N > 0) frames_[0] = nullptr;
  }

  template <std::size_t... Is>
  [[gnu::always_inline]] std::array<frame*, N> copy(std::index_sequence<Is...> /*all*/) noexcept {
    return {in_register(+frames_[Is])...};
  }

  std::array<frame*, N> frames_;
};

/// The result of `when_all` over arguments or an array. `Slots` is a tuple or an array of
/// `child_slot`s, and `Result` is made from them.
template <class Result, class Slots>
class [[nodiscard("weft: nothing happens until you co_await it")]] all_of_fixed {
  static constexpr std::size_t count = std::tuple_size_v<Slots>;

  class awaiter : public fork_join {
   public:
    [[gnu::always_inline]] explicit awaiter(child_array<count>& children) noexcept
        : children_(&children) {}

    [[gnu::always_inline]] bool await_ready() { return start(std::make_index_sequence<count>()); }

    [[gnu::always_inline]] Result await_resume() {
      finish();
      return take();
    }

    [[gnu::always_inline]] Result take() {
      if constexpr (!std::is_void_v<Result>) return collect(std::make_index_sequence<count>());
    }

   private:
    template <std::size_t... Is>
    [[gnu::always_inline]] bool start(std::index_sequence<Is...> /*all*/) {
      // The children will know this awaiter's address, so it must no longer hold that one.
      const std::array<frame*, count> frames = std::exchange(children_, nullptr)->release();
      ((frames[Is]->result = static_cast<void*>(std::get<Is>(slots_).target())), ...);
      if constexpr (count == 2) {
        return fork(*frames[0], *frames[1]);
      } else {
        return fork(frames);
      }
    }

    template <std::size_t... Is>
    [[gnu::always_inline]] Result collect(std::index_sequence<Is...> /*all*/) {
      return Result{take_value(std::get<Is>(slots_))...};
    }

    child_array<count>* children_;
    Slots slots_;
  };

 public:
  template <class... Ts>
  [[gnu::always_inline]] explicit all_of_fixed(std::in_place_t /*tag*/, task<Ts>&&... children)
      : children_(std::move(children)...) {}
  all_of_fixed(all_of_fixed&&) noexcept = default;
  all_of_fixed& operator=(all_of_fixed&&) = delete;
  [[gnu::always_inline]] ~all_of_fixed() = default;

  [[gnu::always_inline]] awaiter operator co_await() noexcept { return awaiter(children_); }

 private:
  friend bool must_start_a_child(const all_of_fixed& all) noexcept {
    return all.children_.must_start();
  }

  child_array<count> children_;
};

template <class... Ts>
using all_of_tuple = all_of_fixed<std::tuple<tuple_value<Ts>...>, std::tuple<child_slot<Ts>...>>;

template <class A, std::size_t N, class T = await_result_t<A>>
using all_of_array =
    all_of_fixed<std::conditional_t<std::is_void_v<T>, void, std::array<stored_value<T>, N>>,
                 std::array<child_slot<T>, N>>;

/// `as_task`, but a temporary task stays where it is. A named one is emptied, so that naming it
/// twice is noticed.
template <awaitable A>
[[gnu::always_inline]] inline decltype(auto) as_child(A&& awaited) {
  if constexpr (is_task<A> && !std::is_lvalue_reference_v<A>) {
    return static_cast<task<await_result_t<A>>&&>(awaited);
  } else {
    return as_task(std::forward<A>(awaited));
  }
}

template <class A, std::size_t... Is>
[[gnu::always_inline]] inline all_of_array<A, sizeof...(Is)> all_of_elements(
    std::array<A, sizeof...(Is)>& awaitables, std::index_sequence<Is...> /*all*/) {
  using element = std::conditional_t<is_task<A>, A&&, A&>;
  return all_of_array<A, sizeof...(Is)>(std::in_place,
                                        as_child(static_cast<element>(awaitables[Is]))...);
}

/// The result of `when_all` over a vector, which it owns, or a span.
template <class T, class Children = std::vector<task<T>>>
class [[nodiscard("weft: nothing happens until you co_await it")]] all_of_vector {
  /// Such results are written straight into the vector that is returned.
  static constexpr bool in_place =
      plain_result<T> && std::is_trivial_v<T> && !std::is_same_v<T, bool>;
  using slot = std::conditional_t<in_place, T, child_slot<T>>;

  class awaiter : public fork_join {
   public:
    explicit awaiter(std::span<task<T>> children)
        : children_(children), slots_(std::is_void_v<T> ? 0 : children.size()) {}

    bool await_ready() {
      for (const task<T>& child : children_) task_access::require_frame(child);
      for (std::size_t i = 0; i < children_.size(); ++i) {
        task_access::peek(children_[i])->result =
            std::is_void_v<T> ? nullptr : static_cast<void*>(&slots_[i]);
      }
      const forget_guard when_done(children_);
      return fork(task_access::frames_of<T>(children_));
    }

    auto await_resume() {
      finish();
      return take();
    }

    auto take() {
      if constexpr (in_place) {
        return std::move(slots_);
      } else if constexpr (!std::is_void_v<T>) {
        std::vector<stored_value<T>> values;
        values.reserve(slots_.size());
        for (slot& result : slots_) values.push_back(result.take());
        return values;
      }
    }

   private:
    /// `fork` takes the frames whether or not it throws.
    struct forget_guard {
      explicit forget_guard(std::span<task<T>> tasks) noexcept : tasks(tasks) {}
      forget_guard(const forget_guard&) = delete;
      forget_guard& operator=(const forget_guard&) = delete;
      ~forget_guard() {
        for (task<T>& each : tasks) task_access::forget(each);
      }
      std::span<task<T>> tasks;
    };

    std::span<task<T>> children_;
    std::vector<slot> slots_;
  };

 public:
  explicit all_of_vector(Children children) noexcept : children_(std::move(children)) {}

  awaiter operator co_await() { return awaiter(children_); }

 private:
  friend bool must_start_a_child(const all_of_vector& all) noexcept {
    return any_must_start(task_access::frames_of<T>(all.children_));
  }

  Children children_;
};

/// `Element` is `A&&` to move the awaitables out of the vector or span, or `A&` to borrow them.
template <class Element, class Range, class A = typename Range::value_type>
all_of_vector<await_result_t<A>> all_of_elements(Range& awaitables) {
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
/// Returns a tuple of their results, with `std::monostate` for void.
///
/// All of them end before the caller goes on, so they may borrow its locals. The first exception
/// cancels the others and is rethrown; further ones go to the executor's `on_error`.
///
/// Resumes on: the caller's executor.
/// Cancellation: reaches every child. A task that is already cancelled throws and starts none, but
/// it does cancel and join the futures among them, also those inside other combinators.
template <awaitable... As>
[[gnu::always_inline]] inline detail::marked_like<detail::all_of_tuple<await_result_t<As>...>,
                                                  As...>
when_all(As&&... awaitables) {
  return detail::all_of_tuple<await_result_t<As>...>(
      std::in_place, detail::as_child(std::forward<As>(awaitables))...);
}

/// The same for a vector. Returns a vector of the results in order, or void.
template <awaitable A>
detail::all_of_vector<await_result_t<A>> when_all(std::vector<A>&& awaitables) {
  return detail::all_of_elements<A&&>(awaitables);
}

/// The same for a named vector. Tasks are moved out of it; other awaitables are borrowed.
template <awaitable A>
detail::all_of_vector<await_result_t<A>> when_all(std::vector<A>& awaitables) {
  return detail::all_of_elements<A&>(awaitables);
}

/// The same for tasks that are borrowed until the `co_await`, such as the used part of an array.
/// For void tasks it allocates nothing.
template <class T>
detail::all_of_vector<T, std::span<task<T>>> when_all(std::span<task<T>> tasks) noexcept {
  return detail::all_of_vector<T, std::span<task<T>>>(tasks);
}

/// The same for what `read_some`, `tick` and the like return. They are moved out at once.
template <detail::is_task A>
  requires(!std::same_as<A, task<await_result_t<A>>>)
detail::all_of_vector<await_result_t<A>> when_all(std::span<A> tasks) {
  return detail::all_of_elements<A&>(tasks);
}

/// The same for any range of tasks, such as a view that makes them. It allocates nothing but
/// frames. The tasks are moved out at once. Each assigns its result to the element at its own
/// position in `results`, which is an array, a vector or a span. Returns the span of those
/// elements. If the `co_await` throws, the results of the tasks that succeeded stay there.
///
/// A view whose function is a coroutine lambda with captures must live until the `co_await` ends.
/// Throws `std::length_error`, and starts no task, if `results` is too short.
template <class Tasks, class Results, detail::is_task Task = detail::dereferenced<Tasks>,
          class Result = detail::contiguous_element<Results>>
[[gnu::always_inline]] inline detail::marked_if_unsafe<detail::all_into<Result>, Tasks> when_all(
    Tasks&& tasks, Results&& results) {
  using value = await_result_t<Task>;
  static_assert(!std::is_void_v<value>,
                "weft: these tasks have no results. Pass them alone, as a std::span.");
  static_assert(std::is_void_v<value> || std::is_assignable_v<Result&, value>,
                "weft: a task's result cannot be assigned to an element of this range. Pass a "
                "range of the tasks' value type that is not const.");
  static_assert(std::is_constructible_v<std::span<Result>, Results>,
                "weft: the results would be written to a temporary. Name their container first.");
  return detail::all_into<Result>(tasks, std::span<Result>(results));
}

/// The same for a named array, with no allocation. Returns an array of the results, or void.
template <awaitable A, std::size_t N>
[[gnu::always_inline]] inline detail::all_of_array<A, N> when_all(std::array<A, N>& awaitables) {
  return detail::all_of_elements(awaitables, std::make_index_sequence<N>());
}

template <awaitable A, std::size_t N>
detail::all_of_array<A, N> when_all(std::array<A, N>&& awaitables) {
  static_assert(!detail::compiler_breaks_temporaries || sizeof(A) == 0,
                "weft: g++ 12 frees the elements of a temporary std::array twice in a statement "
                "with co_await. Name the array first, and pass it without std::move.");
  static_assert(detail::is_task<A>, "weft: name the array first; its elements are borrowed.");
  return when_all(awaitables);
}

}  // namespace weft
