#pragma once

#include <cstdint>
#include <limits>

namespace weft {

namespace detail {

enum class queue_order : std::uint8_t { fifo, priority, synchronous };

struct queue_shape {
  static constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();

  /// Throws `std::invalid_argument` if `room` does not suit `kind`.
  queue_shape(queue_order kind, std::int64_t room);

  queue_order order;
  std::int64_t capacity;
};

}  // namespace detail

/// The kind and size of a `thread_pool`'s queue, from one of the functions in `weft::queue`.
using queue_spec = detail::queue_shape;

/// These throw `std::invalid_argument` unless the capacity is above zero.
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
