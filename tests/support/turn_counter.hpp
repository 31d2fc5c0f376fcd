#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include <weft/coro/task.hpp>

namespace weft::testing {

/// A work-stealing worker ends a turn at its first look at the clock after this long.
inline constexpr std::chrono::microseconds time_slice{100};

/// The most steps of a `turn_counter` in one turn of a work-stealing worker. The cooperative budget
/// is one unit after a slow step, and doubles if the clock is read again at once, as it is by a
/// wait that then yields. The step that overdraws it is the third.
inline constexpr int steps_per_turn = 3;

/// Measures how long ready work waits, in steps that a competing task takes meanwhile.
///
/// With a `step_time` of one `time_slice`, each step outlasts a slice. So a turn is a few steps on
/// any machine, and a pause adds none. Only steps on the thread that serves the work count: others
/// go on while that one lacks a CPU.
class turn_counter {
 public:
  explicit turn_counter(std::chrono::microseconds step_time = time_slice) : step_time_(step_time) {}

  /// For the competing task.
  void step();

  /// For the waiting work, when it gets to run. That ends one wait and begins the next.
  void served();

  /// Lets the competing task take a few steps, and begins a wait by calling `make_ready`. No step
  /// ends during that call.
  void begin_wait(const std::function<void()>& make_ready);

  /// The most steps in one wait since the last call.
  [[nodiscard]] int take_longest_wait();

  /// A tree whose every node calls `step`: `width` binary trees below a root. With 60 levels it
  /// never ends.
  task<> competing_tree(int levels, int width);
  /// A tree whose every node calls `served`, and is a step long too.
  task<> waiting_tree(int levels, int width, bool yielding = false);

 private:
  std::chrono::microseconds step_time_;
  std::mutex mutex_;
  std::condition_variable stepped_;
  std::map<std::thread::id, int> steps_in_wait_;
  int all_steps_ = 0;
  int longest_wait_ = 0;
};

}  // namespace weft::testing
