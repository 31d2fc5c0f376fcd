#include "tracing/event_ring.hpp"

#include <algorithm>
#include <utility>

#include "platform/prefetch.hpp"

namespace weft::detail {

event_ring::storage event_ring::reserve(std::size_t capacity) {
  storage fresh;
  fresh.reserve(capacity);
  return fresh;
}

event_ring::storage event_ring::reset(storage fresh) noexcept {
  oldest_ = 0;
  lost_until_ = time_point::min();
  return std::exchange(events_, std::move(fresh));
}

trace_event& event_ring::push() noexcept {
  ++end_;
  if (events_.size() < events_.capacity()) return events_.emplace_back();
  trace_event& slot = events_[oldest_];
  if (++oldest_ == events_.size()) oldest_ = 0;
  prefetch_to_write(&events_[oldest_], sizeof(trace_event));  // It has long left the cache.
  lost_until_ = std::max(lost_until_, slot.end);
  return slot;
}

}  // namespace weft::detail
