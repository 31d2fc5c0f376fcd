#pragma once

// The public calls that are one operation, and so can be a task or an arm of `select` alike.

#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <weft/coro/yield.hpp>
#include <weft/io/detail/io_task.hpp>

#include "descriptor_state.hpp"

namespace weft::detail {

/// After `begin`, `next` describes the operation. `check` and `take` are given its result.
template <class Call>
concept single_step = requires(Call& call, int result) {
  { call.begin() } -> std::same_as<status>;
  { call.next() } -> std::same_as<io_request>;
  { call.check(result) } -> std::same_as<status>;
  call.take(result);
};

template <single_step Call>
using step_result = decltype(std::declval<Call&>().take(0));

// What a call works on: a descriptor that the task keeps alive, or the number of a borrowed one.
inline descriptor_state* as_argument(const shared_descriptor& state) noexcept {
  return state.get();
}
inline int as_argument(int borrowed_fd) noexcept { return borrowed_fd; }

template <single_step Call, class Descriptor, class... Args>
task<step_result<Call>> run_step(Descriptor target, Args... args) {
  Call call(as_argument(target), args...);
  status begun = call.begin();
  if (!begun.ok()) co_await cancellation_point();
  co_await propagate(begun);
  const int result = co_await io_call(call.next());
  co_await propagate(call.check(result));
  co_return call.take(result);
}

template <single_step Call>
class step_arm final : public io_arm<step_result<Call>>::call {
 public:
  template <class... Args>
  explicit step_arm(Args... args) noexcept
      : call_(args...),
        refusal_(call_.begin()),
        operation_(refusal_.ok() ? call_.next() : io_request{.code = opcode::nothing}) {}

  wait& as_wait() noexcept override { return operation_; }
  status settle() noexcept override {
    return refusal_.ok() ? call_.check(operation_.result) : std::move(refusal_);
  }
  step_result<Call> take() override { return call_.take(operation_.result); }

 private:
  Call call_;
  status refusal_;
  io_operation operation_;
};

template <single_step Call>
io_task<step_result<Call>> selectable_step(const shared_descriptor& state,
                                           std::span<std::byte> room = {}) {
  using arm = io_arm<step_result<Call>>;
  const auto make =
      [](const typename arm::description& wanted) -> std::unique_ptr<typename arm::call> {
    return std::make_unique<step_arm<Call>>(wanted.state, wanted.room);
  };
  const typename arm::description wanted{.make = make, .state = state.get(), .room = room};
  return {run_step<Call>(state, room), operation<arm, typename arm::description>(wanted)};
}

template <single_step Call>
io_task<step_result<Call>> selectable_step(int borrowed_fd) {
  using arm = io_arm<step_result<Call>>;
  const auto make =
      [](const typename arm::description& wanted) -> std::unique_ptr<typename arm::call> {
    return std::make_unique<step_arm<Call>>(wanted.borrowed_fd);
  };
  const typename arm::description wanted{.make = make, .borrowed_fd = borrowed_fd, .room = {}};
  return {run_step<Call>(borrowed_fd), operation<arm, typename arm::description>(wanted)};
}

}  // namespace weft::detail
