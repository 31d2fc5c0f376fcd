#pragma once

#include <array>
#include <cstdint>

#include <weft/coro/detail/scheduler.hpp>

namespace weft::detail {

/// A hierarchical timer wheel with a tick of one nanosecond, for one thread at a time.
///
/// A timer's level is the highest six-bit digit in which its deadline differs from the cursor, and
/// its slot is that digit. The cursor does not tick: it jumps to the earliest deadline of the first
/// occupied slot, whose timers then move down. So timers come out in exact order, first in, first
/// out among equals, and a lone far timer costs one wake-up.
///
/// A slot may hold any number of timers, so they move down in *steps* of one, between which the
/// wheel may be used.
class timer_wheel {
 public:
  /// O(1). A deadline before one that has expired is raised to it.
  void insert(timer& entry) noexcept;
  /// O(1). False if `entry` is not in the wheel.
  bool remove(timer& entry) noexcept;
  /// Takes out the earliest timer, if it is due at `now`. Each timer that it moves or takes out
  /// uses up one of `steps`, and it gives up once there are none.
  timer* pop_due(time_point now, int& steps) noexcept;

  /// No timer is due before this. It is exact unless that timer was removed.
  [[nodiscard]] time_point earliest() const noexcept;

  /// Calls `visit` for every timer. It may remove the one that it is given.
  template <class Visit>
  void for_each(Visit visit) {
    const auto visit_all = [&](intrusive_list<timer>& list) {
      for (timer* entry = list.front(); entry != nullptr;) {
        visit(*std::exchange(entry, list.next(*entry)));
      }
    };
    visit_all(moving_);
    for (level& each : levels_) {
      for (intrusive_list<timer>& slot : each.slots) visit_all(slot);
    }
  }

  /// For one walk at a time, between whose steps the wheel may be used. A timer that is armed or
  /// moves down meanwhile may be missed.
  void begin_walk() noexcept;
  /// The next timer of that walk, or null at its end.
  const timer* walk_on() noexcept;

 private:
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned slot_count = 1U << digit_bits;
  static constexpr unsigned level_count = 11;  // Enough for 63 bits.

  struct level {
    std::uint64_t occupied = 0;
    std::array<intrusive_list<timer>, slot_count> slots;
    std::array<time_point, slot_count> earliest;  // Of an occupied slot.
  };

  struct position {
    unsigned level;
    unsigned slot;
  };

  [[nodiscard]] position position_of(time_point deadline) const noexcept;
  /// Its level is `level_count` if the wheel is empty.
  [[nodiscard]] position first_occupied() const noexcept;
  /// Marks the slot for `deadline` as holding it.
  intrusive_list<timer>& occupy(time_point deadline) noexcept;
  void move_one_down() noexcept;
  /// Before `entry` leaves its list.
  void walk_past(const timer& entry) noexcept {
    if (&entry == walk_next_) walk_next_ = walk_list_->next(entry);
  }

  time_point cursor_;
  /// What is left of the slot that the cursor has jumped to.
  intrusive_list<timer> moving_;
  const timer* walk_next_ = nullptr;
  const intrusive_list<timer>* walk_list_ = nullptr;  // That of `walk_next_`.
  unsigned walked_slots_ = 0;
  std::array<level, level_count> levels_;
};

}  // namespace weft::detail
