#pragma once

#include <array>
#include <cstddef>
#include <exception>
#include <optional>
#include <tuple>
#include <utility>

#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/result.hpp>
#include <weft/coro/scope.hpp>
#include <weft/coro/task.hpp>
#include <weft/coro/when_all.hpp>

namespace weft {

namespace detail {

/// The cancel scope that the arms of one `when_any` run in.
class race : public cancel_scope {
 public:
  void arm_succeeded() noexcept;
  void arm_failed(std::exception_ptr error) noexcept;
  /// Whether an arm has thrown something other than a cancellation.
  [[nodiscard]] bool has_failed() noexcept;
  /// Rethrows the error if no arm succeeded. Otherwise reports it, since a result must not be lost.
  void settle();

 private:
  std::exception_ptr error_;  // These three are guarded by lock().
  bool failed_ = false;
  bool succeeded_ = false;
};

template <class T>
task<> run_arm(race& shared, task<T> arm, bool may_skip, std::optional<stored_value<T>>& value) {
  if (may_skip && shared.has_failed()) co_return;
  try {
    co_await await_into(std::move(arm), value);
    shared.arm_succeeded();
  } catch (...) {
    shared.arm_failed(std::current_exception());
  }
}

/// `Skippable` is true for an arm that is a task. Any other may stand for work that is already
/// under way, and must be awaited so that it is cancelled and joined.
template <bool MustJoin, bool... Skippable, class... Ts, std::size_t... Is>
task<std::tuple<std::optional<stored_value<Ts>>...>> run_race(std::index_sequence<Is...> /*all*/,
                                                              task<Ts>... arms) {
  std::tuple<std::optional<stored_value<Ts>>...> values;
  if constexpr (!MustJoin) throw_if_stop_requested();
  race shared;
  std::array<task<>, sizeof...(Ts)> runners{
      run_arm(shared, std::move(arms), Skippable, std::get<Is>(values))...};
  // From the queue, arms take turns. As forks, a long computation would bury the next arm.
  scope_join all;
  for (task<>& each : runners) all.start(std::move(each));
  co_await all;
  shared.settle();
  co_return std::move(values);
}

}  // namespace detail

/// Runs the awaitables side by side until one ends, then cancels the others and waits for them.
///
/// Returns one `std::optional` per arm (of `std::monostate` for void). Several may hold a value: an
/// arm that succeeds before the cancellation reaches it keeps its result, so no message is lost. An
/// arm's exception is rethrown if no arm has a value; otherwise it goes to `on_error`.
///
/// Resumes on: the caller's executor.
/// Cancellation: reaches every arm, and is thrown unless one had succeeded.
template <awaitable... As>
  requires(sizeof...(As) > 0)
detail::marked_like<task<std::tuple<std::optional<detail::stored_value<await_result_t<As>>>...>>,
                    As...>
when_any(As&&... awaitables) {
  constexpr bool must_join = detail::any_already_started<As...>;
  return detail::run_race<must_join, detail::is_task<As>...>(
      std::index_sequence_for<As...>(),
      detail::as_child<must_join>(std::forward<As>(awaitables))...);
}

}  // namespace weft
