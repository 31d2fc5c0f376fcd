#include "timers/timer_wheel.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace weft::detail {
namespace {

std::uint64_t ticks(time_point time) noexcept {
  return static_cast<std::uint64_t>(time.time_since_epoch().count());
}

std::uint64_t bit(unsigned slot) noexcept { return std::uint64_t{1} << slot; }

}  // namespace

timer_wheel::position timer_wheel::position_of(time_point deadline) const noexcept {
  const std::uint64_t differing = (ticks(deadline) ^ ticks(cursor_)) | 1U;
  const unsigned height = (static_cast<unsigned>(std::bit_width(differing)) - 1) / digit_bits;
  return {.level = height,
          .slot = static_cast<unsigned>((ticks(deadline) >> (height * digit_bits)) % slot_count)};
}

timer_wheel::position timer_wheel::first_occupied() const noexcept {
  for (unsigned height = 0; height < level_count; ++height) {
    if (const std::uint64_t occupied = levels_[height].occupied; occupied != 0) {
      return {.level = height, .slot = static_cast<unsigned>(std::countr_zero(occupied))};
    }
  }
  return {.level = level_count, .slot = 0};
}

void timer_wheel::insert(timer& entry) noexcept {
  entry.deadline = std::max(entry.deadline, cursor_);
  const auto [height, slot] = position_of(entry.deadline);
  level& home = levels_[height];
  home.earliest[slot] =
      home.slots[slot].empty() ? entry.deadline : std::min(home.earliest[slot], entry.deadline);
  home.slots[slot].push_back(entry);
  home.occupied |= bit(slot);
}

bool timer_wheel::remove(timer& entry) noexcept {
  if (entry.after == nullptr) return false;
  const auto [height, slot] = position_of(entry.deadline);
  level& home = levels_[height];
  home.slots[slot].remove(entry);
  if (home.slots[slot].empty()) home.occupied &= ~bit(slot);
  entry.after = nullptr;
  return true;
}

timer* timer_wheel::pop_due(time_point now) noexcept {
  for (;;) {
    const auto [height, slot] = first_occupied();
    if (height == level_count) return nullptr;
    level& home = levels_[height];
    if (home.earliest[slot] > now) return nullptr;

    // The cursor stays inside this slot's span, so no other timer's position changes.
    cursor_ = home.earliest[slot];
    if (height == 0) {
      timer* const due = home.slots[slot].front();
      remove(*due);
      return due;
    }
    intrusive_list<timer> moving(std::move(home.slots[slot]));
    home.occupied &= ~bit(slot);
    while (timer* const entry = moving.pop_front()) insert(*entry);
  }
}

time_point timer_wheel::earliest() const noexcept {
  const auto [height, slot] = first_occupied();
  return height == level_count ? time_point::max() : levels_[height].earliest[slot];
}

}  // namespace weft::detail
