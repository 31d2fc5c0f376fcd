#pragma once

// What can be an arm of `select`, and the wait that each becomes.

#include <concepts>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/wait.hpp>

namespace weft::detail {

/// A wait until a `std::stop_token` is stopped.
class stop_token_wait final : public wait, public selectable {
 public:
  explicit stop_token_wait(const std::stop_token& token) noexcept : token_(token) {}

  static void take() noexcept {}
  [[nodiscard]] const char* waits_for() const noexcept override { return "stop token"; }

 private:
  struct on_stop {
    void operator()() const noexcept;
    stop_token_wait* waiting;
  };

  bool try_now() override { return token_.stop_requested(); }
  bool start() override;
  void abort(stop_batch& /*stops*/) noexcept override { complete_cancelled(); }

  const std::stop_token& token_;
  std::optional<std::stop_callback<on_stop>> callback_;
};

/// The result of `only_if`. `Held` is the arm's type, or a reference to it.
template <class Held>
struct [[nodiscard("weft: only_if makes an arm for select")]] guarded_arm {
  guarded_arm(bool enabled, Held&& arm) : enabled(enabled), arm(std::forward<Held>(arm)) {}

  bool enabled;
  Held arm;
};

template <class A>
  requires std::derived_from<decltype(std::declval<A&>().operator co_await()), selectable>
auto make_arm(A& described) {
  return described.operator co_await();
}

template <class A>
auto make_arm(A& described) -> decltype(described.make_arm()) {
  return described.make_arm();
}

inline stop_token_wait make_arm(const std::stop_token& token) noexcept {
  return stop_token_wait(token);
}

template <class Guarded>
  requires std::same_as<std::remove_const_t<Guarded>, guarded_arm<decltype(Guarded::arm)>>
auto make_arm(Guarded& guarded) -> decltype(make_arm(guarded.arm)) {
  return make_arm(guarded.arm);
}

template <class A>
using arm_wait = decltype(make_arm(std::declval<A&>()));

template <class A>
concept select_arm = requires { typename arm_wait<A>; };

template <class A>
bool is_enabled(const A& /*arm*/) noexcept {
  return true;
}

template <class Held>
bool is_enabled(const guarded_arm<Held>& guarded) noexcept {
  return guarded.enabled && is_enabled(guarded.arm);
}

/// The wait of one arm, if that is turned on.
template <class A>
class arm_slot {
  struct holder {
    explicit holder(A& arm) : awaiter(make_arm(arm)) {}
    arm_wait<A> awaiter;
  };

 public:
  explicit arm_slot(A& arm) {
    if (is_enabled(arm)) wait_ = &static_cast<wait&>(std::construct_at(&held_, arm)->awaiter);
  }
  arm_slot(const arm_slot&) = delete;
  arm_slot& operator=(const arm_slot&) = delete;
  ~arm_slot() { reset(); }

  void reset() noexcept {
    if (std::exchange(wait_, nullptr) != nullptr) std::destroy_at(&held_);
  }

  /// Null if the arm is off.
  [[nodiscard]] wait* as_wait() const noexcept { return wait_; }
  [[nodiscard]] arm_wait<A>& awaiter() noexcept { return held_.awaiter; }

 private:
  wait* wait_ = nullptr;
  union {
    holder held_;
  };
};

}  // namespace weft::detail
