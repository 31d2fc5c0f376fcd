#include <weft/coro/shared_mutex.hpp>

namespace weft {

shared_mutex::guard shared_mutex::try_lock() noexcept {
  const detail::brief_lock_guard lock(queue_);
  return try_enter(access::exclusive) ? guard(*this) : guard();
}

shared_mutex::shared_guard shared_mutex::try_lock_shared() noexcept {
  const detail::brief_lock_guard lock(queue_);
  return try_enter(access::shared) ? shared_guard(*this) : shared_guard();
}

const char* shared_mutex::waiter::waits_for() const noexcept {
  return wanted_ == access::shared ? "shared_mutex (shared)" : "shared_mutex (exclusive)";
}

void shared_mutex::leave() noexcept {
  detail::wake_list woken;
  const detail::brief_lock_guard lock(queue_);
  --holders_;
  admit_waiters(woken);
}

bool shared_mutex::has_room_for(access wanted) const noexcept {
  return holders_ == 0 || (wanted == access::shared && held_as_ == access::shared);
}

void shared_mutex::enter(access wanted) noexcept {
  ++holders_;
  held_as_ = wanted;
}

bool shared_mutex::try_enter(access wanted) noexcept {
  if (queue_.front() != nullptr || !has_room_for(wanted)) return false;
  enter(wanted);
  return true;
}

/// It stops at a wait that is no longer live, since the abort of that one calls it again.
void shared_mutex::admit_waiters(detail::wake_list& woken) noexcept {
  while (auto* const first = static_cast<waiter*>(queue_.front())) {
    if (!has_room_for(first->wanted()) || !queue_.try_wake(woken, *first)) return;
    enter(first->wanted());
  }
}

}  // namespace weft
