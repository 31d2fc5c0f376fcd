#include <algorithm>
#include <bit>
#include <chrono>
#include <utility>

#include <weft/coro/detail/auto_partitioner.hpp>
#include <weft/coro/detail/thread_state.hpp>

namespace weft::detail {
namespace {

using namespace std::chrono_literals;

// Long enough to hide two readings of the clock; short enough to give new jobs their turn.
constexpr std::chrono::nanoseconds chunk_time = 30us;
constexpr std::uint64_t strides_per_chunk = 64;
constexpr std::uint64_t strides_per_short_chunk = 16;
constexpr std::uint64_t chunk_growth = 8;
constexpr std::uint64_t stride_growth = 8;
/// The first stride is at most this part of a loop, in case its history misleads.
constexpr std::uint64_t least_first_strides = 512;
/// A steal and its join take about a microsecond, so a piece is at least this part of a chunk.
constexpr std::uint64_t most_pieces_per_chunk = 12;
/// No split is based on a chunk below both of these.
constexpr std::chrono::nanoseconds least_time_measured = 1us;
constexpr std::uint64_t least_steps_measured = 512;
/// With no more steps than this for each thread, timing one before splitting would waste too much.
constexpr std::uint64_t few_steps_per_thread = 16;
/// So few are split whatever their history, since each may be a large job this time.
constexpr std::uint64_t few_steps = 32;
constexpr std::int64_t most_stealable_halves = 2;

/// An empty deque is not reason enough: it is suspended at the end of each turn, so the pieces
/// would multiply and crowd out other work. A stale answer is put right a stride later.
bool thief_is_waiting(const local_deque* deque) noexcept {
  return deque != nullptr && deque->has_thieves() &&
         deque->forks.size_hint() < most_stealable_halves;
}

/// The steps that fill `time`, if `steps_done` `took` so long.
std::uint64_t steps_in(std::chrono::nanoseconds time, std::uint64_t steps_done,
                       std::chrono::nanoseconds took) noexcept {
  // The cap keeps the grain in range where the compiler has removed the steps altogether.
  constexpr double most = 0x1p40;
  return static_cast<std::uint64_t>(
      std::clamp(static_cast<double>(steps_done) * (1.0 * time / took), 1.0, most));
}

bool is_worth_a_steal(std::uint64_t steps, std::uint64_t fitting) noexcept {
  return steps >= fitting / most_pieces_per_chunk;
}

bool is_interrupted(const local_deque* deque) noexcept {
  return deque != nullptr &&
         deque->stack_limit.load(std::memory_order_relaxed) == local_deque::interrupt;
}

}  // namespace

void loop_history::record(std::uint64_t measured, bool may_rise) noexcept {
  const std::uint64_t known = fitting();
  if (known == 0 || measured < known - (known / 4)) {
    fitting_.store(measured, std::memory_order_relaxed);
  } else if (may_rise && measured > known + (known / 2)) {
    fitting_.store(std::min(measured, 2 * known), std::memory_order_relaxed);
  }
}

auto_partitioner::auto_partitioner(std::uint64_t steps, body kind, loop_history& history) noexcept
    : body_(kind) {
  const local_deque* const deque = this_thread.deque;
  const bool has_thief = thief_is_waiting(deque);
  // The caller of `block_on` is a second thread beside a lone worker.
  const auto threads =
      std::max(static_cast<unsigned>(this_thread.home->concurrency()), has_thief ? 2U : 1U);
  // Four to eight pieces a thread, which is all that an executor without thieves will get.
  if (threads > 1) forced_splits_ = static_cast<std::int8_t>(std::bit_width(threads - 1) + 2);
  if (steps <= few_steps) {
    blind_splits_ = forced_splits_;
    return;
  }
  history_ = &history;
  fitting_ = history.fitting();
  is_short_ = steps <= fitting_;
  if (is_short_) body_ = body::of_steps;  // A call's own cost is next to nothing.
  // A body of ranges begins with one step, which tells that cost.
  if (fitting_ != 0 && body_ == body::of_steps) {
    grain_ = fitting_;
    set_longest_stride(fitting_);
    stride_ = std::min(std::bit_floor((steps / least_first_strides) | 1), longest_stride_);
  }
  if (deque == nullptr || steps <= few_steps_per_thread * threads) {
    blind_splits_ = forced_splits_;
  } else if (threads > 1 && (has_thief || deque->forks.size_hint() == 0)) {
    blind_splits_ = 1;  // An inner loop leaves thieves to the outer one.
  }
}

void auto_partitioner::set_longest_stride(std::uint64_t fitting) noexcept {
  const std::uint64_t strides = is_short_ ? strides_per_short_chunk : strides_per_chunk;
  longest_stride_ = std::bit_floor((fitting / strides) | 1);
}

bool auto_partitioner::should_split(std::uint64_t steps_left) const noexcept {
  const std::uint64_t half = steps_left / 2;
  if (half == 0) return false;
  if (blind_splits_ > 0) return is_worth_a_steal(half, fitting_);
  if (fitting_ == 0) return false;
  const std::uint64_t chunk = std::max(fitting_, grain_);
  return (forced_splits_ > 0 && half >= chunk) ||
         (is_worth_a_steal(half, chunk) && thief_is_waiting(this_thread.deque));
}

std::uint64_t auto_partitioner::split(std::uint64_t steps_left) noexcept {
  if (!should_split(steps_left)) return 0;
  if (forced_splits_ > 0) --forced_splits_;
  if (blind_splits_ > 0) --blind_splits_;
  // Like the strides, a round number, so that a vector loop stays aligned and leaves no remainder.
  const std::uint64_t half = steps_left / 2;
  const std::uint64_t unit = std::clamp<std::uint64_t>(std::bit_floor(half) / 16, 1, 64);
  return half - (half % unit);
}

bool auto_partitioner::should_end_chunk() const noexcept {
  const local_deque* const deque = this_thread.deque;
  // A short loop has been split as far as pays. While strides grow, the chunk is about to end.
  const bool may_share = body_ != body::serial && !is_short_ && stride_ == longest_stride_;
  return stop_requested() || is_interrupted(deque) || (may_share && thief_is_waiting(deque));
}

std::uint64_t auto_partitioner::begin_chunk(std::uint64_t steps_left) noexcept {
  blind_splits_ = 0;
  // The halves that were split off may all be stolen meanwhile.
  local_deque* const deque = this_thread.deque;
  if (deque != nullptr && deque->forks.size_hint() > most_stealable_halves)
    deque->forks.fence_all();
  began_ = std::chrono::steady_clock::now();
  steps_in_chunk_ = std::min(grain_, steps_left);
  return body_ == body::of_ranges ? steps_in_chunk_ : std::min(stride_, steps_in_chunk_);
}

std::uint64_t auto_partitioner::next_stride(std::uint64_t steps_done) noexcept {
  if (steps_done == steps_in_chunk_ || should_end_chunk()) return 0;
  if (stride_ < longest_stride_) {
    // A longer stride rests on a guess, from other steps or other runs, which must hold so far.
    if (std::chrono::steady_clock::now() - began_ > chunk_time) return 0;
    stride_ = std::min(stride_growth * stride_, longest_stride_);
  }
  return std::min(stride_, steps_in_chunk_ - steps_done);
}

void auto_partitioner::end_chunk(std::uint64_t steps_done) noexcept {
  const std::chrono::nanoseconds took = std::chrono::steady_clock::now() - began_ + 1ns;
  const std::uint64_t fitting = steps_in(chunk_time, steps_done, took);
  // A brief chunk has timed the clock too, and shows only that at least so many steps fit.
  const bool is_brief = took < least_time_measured;
  const std::uint64_t best_guess = is_brief ? std::max(fitting, fitting_) : fitting;
  if (!is_brief || fitting_ != 0 || steps_done >= least_steps_measured) fitting_ = best_guess;
  if (history_ != nullptr && (!is_brief || fitting > history_->fitting())) {
    history_->record(fitting, !std::exchange(has_recorded_, true));
  }
  std::uint64_t wanted = best_guess;
  if (body_ == body::of_ranges) {
    // Where a call's own cost fills a chunk, it must still come to hold more than that in steps.
    shortest_chunk_ = std::min(shortest_chunk_, took);
    wanted = std::max(wanted, steps_in(3 * shortest_chunk_, steps_done, took));
  }
  grain_ = std::min(wanted, grain_ * chunk_growth);
  is_short_ = is_short_ && took < chunk_time;
  set_longest_stride(best_guess);
  stride_ = std::min(stride_, longest_stride_);
  if (took > chunk_time / 4) this_thread.budget = 0;  // A chunk is worth far more than a fork.
}

}  // namespace weft::detail
