#include <algorithm>
#include <cstddef>
#include <stdexcept>

#include <weft/coro/detail/message_ring.hpp>
#include <weft/coro/errors.hpp>

namespace weft::detail {

// The watch counts as a subscriber that never reads.
message_ring::message_ring(std::shared_ptr<const void> initial) : capacity_(1), subscribers_(1) {
  publish(std::move(initial));
}

bool message_ring::publish(std::shared_ptr<const void> value, std::optional<std::int64_t> after) {
  std::shared_ptr<const void> pushed_out;  // It dies after the lock is released (M1).
  wake_list woken;
  const lock_guard lock(queue_);
  if (closed_) throw channel_closed_error();
  if (after.has_value() && *after != end() - 1) return false;
  if (subscribers_ == 0) return true;

  // In two steps, so that `value` does not die here if there is no memory for the entry.
  entries_.push_back({nullptr, subscribers_});
  entries_.back().value = std::move(value);
  if (std::ssize(entries_) > capacity_) {
    pushed_out = std::move(entries_.front().value);
    pop_front();
  }
  queue_.wake_all(woken);
  return true;
}

numbered_message message_ring::latest() const noexcept {
  const brief_lock_guard lock(queue_);
  return {entries_.back().value, end() - 1};
}

void message_ring::close() noexcept {
  wake_list woken;
  const lock_guard lock(queue_);
  closed_ = true;
  queue_.wake_all(woken);
}

bool message_ring::is_closed() const noexcept {
  const lock_guard lock(queue_);
  return closed_;
}

std::int64_t message_ring::subscriber_count() const noexcept {
  const lock_guard lock(queue_);
  return subscribers_;
}

void message_ring::mark_read(std::int64_t number) noexcept {
  std::shared_ptr<const void> read_by_all;  // It dies after the lock is released (M1).
  const brief_lock_guard lock(queue_);
  if (number < first_ || --at(number).unread_by > 0) return;
  read_by_all = std::move(at(number).value);
  // It need not be the first: a subscriber that is leaving may still hold earlier ones.
  while (!entries_.empty() && entries_.front().unread_by == 0) pop_front();
}

message_ring::entry& message_ring::at(std::int64_t number) noexcept {
  return entries_[static_cast<std::size_t>(number - first_)];
}

void message_ring::pop_front() noexcept {
  entries_.pop_front();
  ++first_;
}

subscription::subscription(std::shared_ptr<message_ring> ring) noexcept : ring_(std::move(ring)) {
  const lock_guard lock(ring_->queue_);
  ++ring_->subscribers_;
  next_ = ring_->end();
}

subscription::~subscription() {
  std::int64_t end = 0;
  {
    const lock_guard lock(ring_->queue_);
    --ring_->subscribers_;
    next_ = std::max(next_, ring_->first_);
    end = ring_->end();
  }
  for (; next_ < end; ++next_) ring_->mark_read(next_);
}

subscription_reader::subscription_reader(subscription* source) : source_(source) {
  if (source == nullptr) {
    throw std::logic_error(
        "weft: this subscriber is empty or was moved from. Get one from subscribe().");
  }
  // Acquire pairs with the destructor: this reader sees how far the last one got.
  if (source->has_reader_.exchange(true, std::memory_order_acquire)) {
    throw std::logic_error(
        "weft: another call is using this subscriber. Let each task subscribe() for itself.");
  }
}

subscription_reader::~subscription_reader() {
  // Release pairs with the constructor.
  if (source_ != nullptr) source_->has_reader_.store(false, std::memory_order_release);
}

numbered_message subscription_reader::next() const noexcept {
  message_ring& ring = *source_->ring_;
  const brief_lock_guard lock(ring.queue_);
  const std::int64_t number = std::max(source_->next_, ring.first_);
  if (number == ring.end()) return {};
  return {ring.at(number).value, number};
}

void subscription_reader::move_past(const numbered_message& message) noexcept {
  if (message.number < source_->next_) return;  // A watch's value may be read again.
  source_->next_ = message.number + 1;
  source_->ring_->mark_read(message.number);
}

bool subscription_wait::try_locked(wake_list& /*woken*/) {
  const subscription& source = *reader_.source_;
  return source.next_ < source.ring_->end() || source.ring_->closed_;
}

}  // namespace weft::detail
