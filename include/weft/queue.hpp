#pragma once

#include <cstdint>
#include <limits>

namespace weft {

/// The kind and size of a `thread_pool`'s queue. Make one with the functions in `weft::queue`.
class queue_spec {
 public:
  enum class order : std::uint8_t { fifo, priority, hand_off };
  static constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();

  /// Throws `std::invalid_argument` unless `capacity` is above zero, or zero for `hand_off`.
  queue_spec(order kind, std::int64_t capacity);

  [[nodiscard]] order kind() const noexcept { return kind_; }
  [[nodiscard]] std::int64_t capacity() const noexcept { return capacity_; }

 private:
  order kind_;
  std::int64_t capacity_;
};

namespace queue {

/// First in, first out, and bounded. Each job brings its own slot, so queueing never allocates.
queue_spec array(std::int64_t capacity);

/// Like `array`, and unbounded unless a capacity is given.
queue_spec linked(std::int64_t capacity = queue_spec::unbounded);

/// Holds nothing: a job goes straight to an idle or a new thread, or is rejected.
queue_spec synchronous();

/// The larger `job_options::priority` first, and first in, first out among equals. Unbounded unless
/// a capacity is given.
queue_spec priority(std::int64_t capacity = queue_spec::unbounded);

}  // namespace queue

}  // namespace weft
