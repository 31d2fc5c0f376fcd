#pragma once

#include <exception>
#include <span>

#include <weft/coro/detail/select_state.hpp>
#include <weft/coro/detail/wait.hpp>

namespace weft::detail {

/// The order in which a `select` tries its arms.
enum class arm_order : bool { random, as_written };

/// One wait for the first of several others, its arms. `select_state` has the protocol.
///
/// Whoever ends the winner also aborts the losers. Were that left to the task, the destructor of a
/// channel could wait for a task that needs its thread.
class select_wait : public wait {
 public:
  [[nodiscard]] const char* waits_for() const noexcept final { return "select"; }
  [[nodiscard]] wait_target target() const noexcept final { return {.arms = arms_}; }

  /// For whoever would give `arm` its effect. See `select_state::choose_if`.
  template <class TakeEffect>
  bool choose_if(wait& arm, TakeEffect take_effect) noexcept {
    return choice_.choose_if(arm, take_effect);
  }
  void arm_ended(wait& arm, stop_batch& stops) noexcept;

 protected:
  select_wait() noexcept = default;
  ~select_wait() = default;

  /// Throws `std::logic_error` if there are none.
  void set_arms(std::span<wait*> arms, arm_order order);
  /// If this is ok, there is a `winner` to settle.
  status settle() noexcept;
  [[nodiscard]] const wait* winner() const noexcept { return choice_.winner(); }

 private:
  class all_queues_locked;

  bool try_now() final;
  bool start() final;
  void abort(stop_batch& stops) noexcept final;

  bool try_or_enqueue();
  bool start_arm(wait& arm) noexcept;
  void count_arms(int change) const noexcept;

  std::span<wait*> arms_;
  select_state<wait> choice_;
  std::exception_ptr start_error_;  // The winner's.
  bool started_ = false;
};

}  // namespace weft::detail
