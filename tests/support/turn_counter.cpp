#include "support/turn_counter.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include <weft/coro/when_all.hpp>
#include <weft/coro/yield.hpp>

namespace weft::testing {

void turn_counter::step() {
  std::this_thread::sleep_for(step_time_);
  const std::lock_guard lock(mutex_);
  ++steps_in_wait_[std::this_thread::get_id()];
  ++all_steps_;
  stepped_.notify_all();
}

void turn_counter::served() {
  const std::lock_guard lock(mutex_);
  longest_wait_ = std::max(longest_wait_, steps_in_wait_[std::this_thread::get_id()]);
  steps_in_wait_.clear();
}

void turn_counter::begin_wait(const std::function<void()>& make_ready) {
  std::unique_lock lock(mutex_);
  const int enough = all_steps_ + 8;
  stepped_.wait(lock, [&] { return all_steps_ >= enough; });
  make_ready();
  steps_in_wait_.clear();
}

int turn_counter::take_longest_wait() {
  const std::lock_guard lock(mutex_);
  return std::exchange(longest_wait_, 0);
}

task<> turn_counter::competing_tree(int levels, int width) {
  step();
  if (levels == 1) co_return;
  std::vector<task<>> children(static_cast<std::size_t>(width));
  for (task<>& each : children) each = competing_tree(levels - 1, 2);
  co_await when_all(children);
}

task<> turn_counter::waiting_tree(int levels, int width, bool yielding) {
  served();
  std::this_thread::sleep_for(step_time_);
  if (yielding) {
    co_await yield();
    served();
    std::this_thread::sleep_for(step_time_);
  }
  if (levels == 1) co_return;
  std::vector<task<>> children(static_cast<std::size_t>(width));
  for (task<>& each : children) each = waiting_tree(levels - 1, width, yielding);
  co_await when_all(children);
}

}  // namespace weft::testing
