#pragma once

#include <chrono>
#include <thread>

namespace weft::detail {

/// How many items of a long list a reader may visit in one hold of its lock.
inline constexpr int items_per_step = 4096;

/// Calls `step`, which takes such a lock, until it returns true.
template <class Step>
void in_steps(Step step) noexcept {
  // The locks are not fair: without a pause, a thread that sleeps on one would wake too late.
  while (!step()) std::this_thread::sleep_for(std::chrono::microseconds(50));
}

}  // namespace weft::detail
