#include <algorithm>
#include <bit>
#include <chrono>

#include <weft/coro/detail/loop_splitting.hpp>

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

// Long enough to hide two readings of the clock; short enough to notice thieves and new jobs.
constexpr auto shortest_chunk = 15us;
constexpr auto longest_chunk = 60us;
constexpr std::int64_t halves_on_offer = 2;

}  // namespace

loop_pace::loop_pace() noexcept {
  // Four to eight pieces a thread, which is all that an executor without thieves will get.
  const auto threads = static_cast<unsigned>(this_thread.home->concurrency());
  forced_splits_ = threads > 1 ? static_cast<int>(std::bit_width(threads - 1)) + 2 : 0;
}

bool loop_pace::should_split(std::uint64_t steps_left) const noexcept {
  if (steps_left < 2 * grain_) return false;
  if (forced_splits_ > 0) return true;
  // An empty deque is not reason enough: it is shelved at the end of each turn, so the pieces would
  // multiply and crowd out other work (rule 7). The word is zero while every worker is busy.
  // Relaxed: a stale answer is put right a chunk later.
  const fork_lane* const lane = this_thread.lane;
  return lane != nullptr && lane->wake_wanted->load(std::memory_order_relaxed) != 0 &&
         lane->deque.size_hint() < halves_on_offer;
}

loop_pace loop_pace::for_half() const noexcept {
  loop_pace half = *this;
  half.forced_splits_ = std::max(forced_splits_ - 1, 0);
  return half;
}

std::uint64_t loop_pace::begin_chunk(std::uint64_t steps_left) noexcept {
  began_ = std::chrono::steady_clock::now();
  return std::min(grain_, steps_left);
}

void loop_pace::end_chunk() noexcept {
  const auto took = std::chrono::steady_clock::now() - began_;
  if (took < shortest_chunk) {
    constexpr std::uint64_t largest_grain = std::uint64_t{1} << 40;
    grain_ = std::min(grain_ * (took < shortest_chunk / 4 ? 4 : 2), largest_grain);
    return;
  }
  if (took > longest_chunk) {
    grain_ =
        std::max<std::uint64_t>(grain_ / static_cast<std::uint64_t>(1 + (took / longest_chunk)), 1);
  }
  this_thread.fuel = 0;  // A chunk is worth far more than a fork.
}

}  // namespace weft::detail
