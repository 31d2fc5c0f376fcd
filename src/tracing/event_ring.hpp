#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tracing/trace_event.hpp"

namespace weft::detail {

/// The latest events of one thread. They are numbered as they come.
class event_ring {
 public:
  using storage = std::vector<trace_event>;

  /// The memory is only reserved, and touched as it is used.
  static storage reserve(std::size_t capacity);
  /// Drops all events, and returns their storage.
  storage reset(storage fresh) noexcept;

  /// The place for a new event, which may still hold the oldest.
  trace_event& push() noexcept;

  /// Those from `first` to before `end` are here.
  [[nodiscard]] std::uint64_t first() const noexcept { return end_ - events_.size(); }
  [[nodiscard]] std::uint64_t end() const noexcept { return end_; }
  [[nodiscard]] const trace_event& at(std::uint64_t number) const noexcept {
    return events_[(oldest_ + (number - first())) % events_.size()];
  }
  /// The latest time of an event that was overwritten.
  [[nodiscard]] time_point lost_until() const noexcept { return lost_until_; }

 private:
  storage events_;
  std::size_t oldest_ = 0;
  std::uint64_t end_ = 0;
  time_point lost_until_ = time_point::min();
};

}  // namespace weft::detail
