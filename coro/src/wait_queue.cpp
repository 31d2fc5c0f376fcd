#include <stdexcept>
#include <string>
#include <thread>

#include <weft/coro/detail/wait_queue.hpp>

namespace weft::detail {

bool queued_wait::attempt(wake_list& woken) {
  if (try_locked(woken)) return true;
  queue_.set_blocked(side_, queue_.waiters_ == waiters::are_alike);
  return false;
}

bool queued_wait::try_now() {
  if (!may_be_ready()) return false;
  wake_list woken;
  const brief_lock_guard lock(queue_);
  return attempt(woken);
}

bool queued_wait::start() {
  wake_list woken;
  const brief_lock_guard lock(queue_);
  if (attempt(woken)) return false;
  enqueue();
  return true;
}

void queued_wait::enqueue() noexcept {
  queue_.sides_[side_].push_back(*this);
  // In a channel without a buffer, a waiter is what makes the other side ready.
  queue_.set_blocked(side_ ^ 1U, false);
}

void queued_wait::abort(stop_batch& stops) noexcept {
  wake_list woken;
  {
    const brief_lock_guard lock(queue_);
    queue_.sides_[side_].remove(*this);
    left_queue(woken);
  }
  woken.complete(stops);
  complete_cancelled();
}

status queued_wait::orphan_error() const noexcept {
  return status::of([this] {
    return std::logic_error(std::string("weft: an object was destroyed during a wait on it (") +
                            waits_for() + "). Let it outlive the tasks that use it.");
  });
}

inline bool wait_queue::claim(wake_list& woken, intrusive_list<queued_wait>& waits,
                              queued_wait& listed) noexcept {
  if (!listed.try_claim()) return false;
  waits.remove(listed);
  woken.waits_.push_back(listed);
  return true;
}

bool wait_queue::try_wake(wake_list& woken, queued_wait& listed) noexcept {
  return claim(woken, sides_[listed.side_], listed);
}

queued_wait* wait_queue::claim_first(wake_list& woken,
                                     intrusive_list<queued_wait>& waits) noexcept {
  for (queued_wait* each = waits.front(); each != nullptr; each = waits.next(*each)) {
    if (claim(woken, waits, *each)) return each;
  }
  return nullptr;
}

void wait_queue::wake_all(wake_list& woken, std::uint8_t side) noexcept {
  set_blocked(side, false);
  intrusive_list<queued_wait>& waits = sides_[side];
  for (queued_wait* each = waits.front(); each != nullptr;) {
    claim(woken, waits, *std::exchange(each, waits.next(*each)));
  }
}

std::size_t wait_queue::count(std::uint8_t side, std::size_t at_most) const noexcept {
  const intrusive_list<queued_wait>& waits = sides_[side];
  std::size_t seen = 0;
  for (auto* each = waits.front(); each != nullptr && seen < at_most; each = waits.next(*each)) {
    ++seen;
  }
  return seen;
}

void wait_queue::orphan_waiters() noexcept {
  for (;; std::this_thread::yield()) {
    wake_list woken;  // Completed in each round, which aborts the other arms of their selects.
    const lock_guard lock(*this);
    wake_all(woken, 0);
    wake_all(woken, 1);
    for (auto* each = woken.waits_.front(); each != nullptr; each = woken.waits_.next(*each)) {
      each->orphaned_ = true;
    }
    if (sides_[0].empty() && sides_[1].empty()) return;  // Otherwise an abort is on its way.
  }
}

}  // namespace weft::detail
