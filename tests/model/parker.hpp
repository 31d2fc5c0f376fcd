#pragma once

#include "model/atomics.hpp"
#include "runtime/park_state.hpp"

namespace weft::model {

/// Uses a `park_state` as `detail::driver` does without a poller.
class parker {
 public:
  /// A sleep that `times_out` ends at once, as for a timer that is due.
  void park(bool times_out = false) {
    if (state_.begin(state::on_futex) && !times_out) state_.word().futex_wait(state::on_futex);
    state_.end();
  }

  void unpark() {
    if (state_.notify() == state::on_futex) state_.word().futex_wake_all();
  }

 private:
  using state = detail::park_state<atomics>;

  state state_;
};

}  // namespace weft::model
