#pragma once

#include <array>
#include <coroutine>
#include <cstddef>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include <weft/coro/detail/result_slot.hpp>
#include <weft/coro/detail/select_arm.hpp>
#include <weft/coro/detail/select_wait.hpp>

namespace weft {

namespace detail {

template <class A>
using arm_result = decltype(std::declval<arm_wait<A>&>().take());

template <class... As>
class select_awaiter final : public select_wait {
  using result = std::variant<stored_value<arm_result<As>>...>;

 public:
  explicit select_awaiter(arm_order order, As&... arms) : slots_(arms...) {
    std::size_t count = 0;
    const auto list = [&](wait* arm) {
      if (arm != nullptr) waits_[count++] = arm;
    };
    std::apply([&](const auto&... each) { (list(each.as_wait()), ...); }, slots_);
    set_arms(std::span(waits_).first(count), order);
  }

  result await_resume() {
    settle().throw_if_failed();
    return take();
  }

  status settle() noexcept {
    if (status ended = select_wait::settle(); !ended.ok()) return ended;
    return visit_winner([](auto& arm, auto /*index*/) { return arm.settle(); });
  }

  result take() {
    result taken = visit_winner([](auto& arm, auto index) {
      if constexpr (std::is_void_v<decltype(arm.take())>) {
        arm.take();
        return result(index);
      } else {
        return result(index, arm.take());
      }
    });
    // The awaiter lives to the end of the statement, which may go on to use an arm's socket.
    std::apply([](auto&... each) { (each.reset(), ...); }, slots_);
    return taken;
  }

 private:
  template <std::size_t I = 0, class Visit>
  auto visit_winner(Visit visit) {
    auto& slot = std::get<I>(slots_);
    if constexpr (I + 1 < sizeof...(As)) {
      if (slot.as_wait() != winner()) return visit_winner<I + 1>(visit);
    }
    return visit(slot.awaiter(), std::in_place_index<I>);
  }

  std::tuple<arm_slot<As>...> slots_;
  std::array<wait*, sizeof...(As)> waits_;
};

/// The result of `select`. Each of `Held` is an arm's type, or a reference to it.
template <arm_order Order, class... Held>
class [[nodiscard("weft: nothing happens until you co_await it")]] selection {
  static constexpr bool is_valid = (select_arm<Held> && ...);
  static_assert(is_valid,
                "weft: select takes only waits that it can undo, such as receive(), lock(), "
                "sleep_for(), read_some() or a future's ready(). To race tasks or anything else, "
                "use when_any.");

 public:
  explicit selection(std::in_place_t /*tag*/, Held&&... arms)
      : arms_(std::forward<Held>(arms)...) {}

  auto operator co_await() {
    if constexpr (is_valid) {
      using awaiter = select_awaiter<std::remove_reference_t<Held>...>;
      return std::apply([](auto&... arms) { return awaiter(Order, arms...); }, arms_);
    } else {
      return std::suspend_never();  // So that no further errors bury the one above.
    }
  }

 private:
  std::tuple<Held...> arms_;
};

/// Leaves a call with a number or a pointer to POSIX's `select`, under `using namespace weft`.
template <class... Arms>
concept may_be_arms = sizeof...(Arms) > 0 && (std::is_class_v<std::remove_cvref_t<Arms>> && ...);

}  // namespace detail

/// Waits until one of the `arms` can go ahead, and does that one alone: the others are as if they
/// had never begun. Returns a `std::variant` of its result, by position, with `std::monostate` for
/// void, or throws its exception. Of several that are ready, each has the same chance.
///
/// An arm is a channel's `send`, `receive` or `receive_many`, a subscriber's `receive` or
/// `changed`, a generator's `next(scope)`, a sleep, a `tick`, a wait for an event, a latch, a lock
/// or a signal, a future's `ready`, a `shared_future`, a `std::stop_token`, `accept`, `read_some`,
/// `receive_from`, `wait_readable` or `wait_writable`. A named one is borrowed, so a `send` that
/// lost keeps its value for the next try; one that won has given it away.
///
/// Resumes on: the caller's executor.
/// Cancellation: throws `cancelled_error`, and then no arm has taken effect.
template <class... Arms>
  requires detail::may_be_arms<Arms...>
detail::selection<detail::arm_order::random, Arms...> select(Arms&&... arms) {
  return detail::selection<detail::arm_order::random, Arms...>(std::in_place,
                                                               std::forward<Arms>(arms)...);
}

/// Like `select`, but of the arms that are ready it takes the first.
template <class... Arms>
  requires detail::may_be_arms<Arms...>
detail::selection<detail::arm_order::as_written, Arms...> select_biased(Arms&&... arms) {
  return detail::selection<detail::arm_order::as_written, Arms...>(std::in_place,
                                                                   std::forward<Arms>(arms)...);
}

/// An arm of `select` that is left out unless `enabled`. It keeps its position in the result. A
/// `select` whose arms are all off throws `std::logic_error`.
template <class Arm>
detail::guarded_arm<Arm> only_if(bool enabled, Arm&& arm) {
  return detail::guarded_arm<Arm>(enabled, std::forward<Arm>(arm));
}

}  // namespace weft
