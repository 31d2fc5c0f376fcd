#include <limits>
#include <stdexcept>

#include <weft/coro/detail/fork_join.hpp>
#include <weft/coro/when_all.hpp>

namespace weft::detail {

fork_lane* fork_join::begin_slowly(std::int32_t count) {
  throw_if_stop_requested();
  fork_lane* const lane = this_thread.lane;
  if (lane == nullptr) return nullptr;
  if (lane->stack_limit.load(std::memory_order_relaxed) == fork_lane::interrupt) {
    this_thread.fuel = -1;
  }
  const bool step_aside = this_thread.fuel < 0 && this_thread.home->checkpoint();
  lane->deque.reserve(count);
  return step_aside || stack_position() < this_thread.stack_limit ? nullptr : lane;
}

void fork_join::queue(frame& child) noexcept {
  if (fork_lane* const lane = this_thread.lane) {
    offer(*lane, 1, [&](std::int64_t) { return &child; });
    return;
  }
  child.run = &run_frame;
  this_thread.home->post_fork(claim_fork(child));
}

bool fork_join::park_parent(frame& parent, std::source_location where) noexcept {
  this_thread.node = node_.parent();
  return park(parent, unfinished_, where);
}

void fork_join::finish_linked() {
  node_.detach();
  if (failed_) rethrow();
}

std::int32_t checked_child_count(std::size_t count) {
  if (count > static_cast<std::size_t>(std::numeric_limits<std::int32_t>::max())) {
    throw std::length_error("weft: when_all takes at most 2^31 - 1 awaitables. Use for_each.");
  }
  return static_cast<std::int32_t>(count);
}

}  // namespace weft::detail
