#include <algorithm>
#include <bit>
#include <chrono>

#include <weft/coro/detail/loop_splitting.hpp>

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

// Long enough to hide two readings of the clock; short enough to give new jobs their turn.
constexpr std::chrono::nanoseconds chunk_time = 30us;
constexpr std::uint64_t fastest_growth = 8;
constexpr std::int64_t most_stealable_halves = 2;

/// An empty deque is not reason enough: it is suspended at the end of each turn, so the pieces
/// would multiply and crowd out other work. The word is zero while every worker is busy. Relaxed: a
/// stale answer is put right a stride later.
bool thief_is_waiting(const local_deque* deque) noexcept {
  return deque != nullptr && deque->wake_wanted->load(std::memory_order_relaxed) != 0 &&
         deque->forks.size_hint() < most_stealable_halves;
}

bool is_interrupted(const local_deque* deque) noexcept {
  return deque != nullptr &&
         deque->stack_limit.load(std::memory_order_relaxed) == local_deque::interrupt;
}

}  // namespace

auto_partitioner::auto_partitioner() noexcept {
  // Four to eight pieces a thread, which is all that an executor without thieves will get.
  const auto threads = static_cast<unsigned>(this_thread.home->concurrency());
  forced_splits_ = threads > 1 ? static_cast<int>(std::bit_width(threads - 1)) + 2 : 0;
}

bool auto_partitioner::should_split(std::uint64_t steps_left) const noexcept {
  return steps_left >= 2 * grain_ && (forced_splits_ > 0 || thief_is_waiting(this_thread.deque));
}

bool auto_partitioner::should_end_chunk() noexcept {
  const local_deque* const deque = this_thread.deque;
  return stop_requested() || thief_is_waiting(deque) || is_interrupted(deque);
}

bool auto_partitioner::should_end_serial_chunk() noexcept {
  return stop_requested() || is_interrupted(this_thread.deque);
}

auto_partitioner auto_partitioner::for_half() const noexcept {
  auto_partitioner half = *this;
  half.forced_splits_ = std::max(forced_splits_ - 1, 0);
  return half;
}

std::uint64_t auto_partitioner::begin_chunk(std::uint64_t steps_left) noexcept {
  began_ = std::chrono::steady_clock::now();
  return std::min(grain_, steps_left);
}

void auto_partitioner::end_chunk(std::uint64_t steps_done) noexcept {
  const std::chrono::nanoseconds took = std::chrono::steady_clock::now() - began_;
  const double fitting = static_cast<double>(steps_done) * static_cast<double>(chunk_time.count()) /
                         static_cast<double>(took.count() + 1);
  // The cap keeps the grain in range where the compiler has removed the steps altogether.
  constexpr std::uint64_t largest_grain = std::uint64_t{1} << 40;
  const auto most = static_cast<double>(std::min(grain_ * fastest_growth, largest_grain));
  grain_ = static_cast<std::uint64_t>(std::clamp(fitting, 1.0, most));
  if (took > chunk_time / 4) this_thread.budget = 0;  // A chunk is worth far more than a fork.
}

}  // namespace weft::detail
