#include "timers/timer_wheel.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "platform/prefetch.hpp"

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

intrusive_list<timer>& timer_wheel::occupy(time_point deadline) noexcept {
  const auto [height, slot] = position_of(deadline);
  level& home = levels_[height];
  home.earliest[slot] =
      home.slots[slot].empty() ? deadline : std::min(home.earliest[slot], deadline);
  home.occupied |= bit(slot);
  return home.slots[slot];
}

void timer_wheel::insert(timer& entry) noexcept {
  entry.deadline = std::max(entry.deadline, cursor_);
  occupy(entry.deadline).push_back(entry);
}

bool timer_wheel::remove(timer& entry) noexcept {
  if (entry.after == nullptr) return false;
  walk_past(entry);
  const auto [height, slot] = position_of(entry.deadline);
  level& home = levels_[height];
  // A list only matters to its first element, so any will do for the rest of `moving_`.
  (moving_.front() == &entry ? moving_ : home.slots[slot]).remove(entry);
  if (home.slots[slot].empty()) home.occupied &= ~bit(slot);
  // Timers tend to go in the order in which they came, and taking the next writes to this one.
  prefetch_to_write(entry.after->after, sizeof(list_hook<timer>));
  entry.after = nullptr;
  return true;
}

/// From the back to the front, so that each goes ahead of the equals that came after it.
void timer_wheel::move_one_down() noexcept {
  auto& last = static_cast<timer&>(*moving_.front()->before);
  walk_past(last);
  moving_.remove(last);
  occupy(last.deadline).push_front(last);
}

timer* timer_wheel::pop_due(time_point now, int& steps) noexcept {
  while (steps > 0) {
    if (!moving_.empty()) {
      move_one_down();
      --steps;
      continue;
    }
    const auto [height, slot] = first_occupied();
    if (height == level_count) return nullptr;
    level& home = levels_[height];
    if (home.earliest[slot] > now) return nullptr;

    // The cursor stays inside this slot's span, so no other timer's position changes.
    cursor_ = home.earliest[slot];
    if (height == 0) {
      timer* const due = home.slots[slot].front();
      remove(*due);
      --steps;
      return due;
    }
    if (walk_list_ == &home.slots[slot]) walk_list_ = &moving_;
    moving_.append(home.slots[slot]);
    home.occupied &= ~bit(slot);
  }
  return nullptr;
}

void timer_wheel::begin_walk() noexcept {
  walk_list_ = &moving_;
  walk_next_ = moving_.front();
  walked_slots_ = 0;
}

const timer* timer_wheel::walk_on() noexcept {
  for (; walk_next_ == nullptr; ++walked_slots_) {
    if (walked_slots_ == level_count * slot_count) return nullptr;
    walk_list_ = &levels_[walked_slots_ / slot_count].slots[walked_slots_ % slot_count];
    walk_next_ = walk_list_->front();
  }
  return std::exchange(walk_next_, walk_list_->next(*walk_next_));
}

time_point timer_wheel::earliest() const noexcept {
  if (!moving_.empty()) return cursor_;
  const auto [height, slot] = first_occupied();
  return height == level_count ? time_point::max() : levels_[height].earliest[slot];
}

}  // namespace weft::detail
