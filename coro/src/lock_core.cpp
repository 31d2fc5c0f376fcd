#include <new>

#include <weft/coro/detail/lock_core.hpp>
#include <weft/coro/detail/select_wait.hpp>

namespace weft::detail {
namespace {

/// Held by a `lock_inspection`, which takes it after the stop tree's locks and before a queue's.
constinit futex_mutex inspection_lock;
constinit std::uint64_t last_lock_epoch = 0;  // Guarded by that.

/// Shared by the readers for which there was no memory, and never read.
constinit lock_hold unlisted_hold;

const wait& whole_wait(const wait& waiting) noexcept {
  const wait* const select = waiting.selection();
  return select != nullptr ? *select : waiting;
}

}  // namespace

lock_core::~lock_core() {
  orphan_waiters();
  if (had_waiter_) {
    // No wait is blocked any more, so a later inspection stays away.
    const lock_guard earlier_ones_are_over(inspection_lock);
  }
  while (const extra_hold* const each = spare_.pop_front()) delete each;
}

inline bool lock_core::has_room_for(lock_access wanted) const noexcept {
  return holders_ == 0 || (wanted == lock_access::shared && held_as_ == lock_access::shared);
}

inline lock_hold& lock_core::enter(lock_access wanted) noexcept {
  ++holders_;
  held_as_ = wanted;
  return std::exchange(first_is_taken_, true) ? take_extra_hold() : first_;
}

[[gnu::noinline]] lock_hold& lock_core::take_extra_hold() noexcept {
  extra_hold* const hold = spare_.empty() ? new (std::nothrow) extra_hold : spare_.pop_front();
  if (hold == nullptr) return unlisted_hold;
  taken_.push_back(*hold);
  return *hold;
}

inline lock_hold* lock_core::try_enter(lock_access wanted) noexcept {
  // A mutex steps over the waits that are no longer live, so it is free only if all are such.
  const bool must_queue = front() != nullptr && kind_ == kind::shared_mutex;
  return must_queue || !has_room_for(wanted) ? nullptr : &enter(wanted);
}

lock_hold* lock_core::try_take(lock_access wanted) noexcept {
  const brief_lock_guard guard(*this);
  return try_enter(wanted);
}

/// The lock goes straight to a waiter, so that no newcomer can take it first.
inline void lock_core::hand_to(lock_waiter& woken) noexcept {
  woken.hold_ = &enter(woken.wanted_);
  woken.hold_->set(&whole_wait(woken).task(), nullptr);
}

/// It stops at a wait that is no longer live, since the abort of that one calls it again.
void lock_core::admit_waiters(wake_list& woken) noexcept {
  while (auto* const first = static_cast<lock_waiter*>(front())) {
    if (!has_room_for(first->wanted_) || !try_wake(woken, *first)) return;
    hand_to(*first);
  }
}

inline void lock_core::leave(lock_hold& hold) noexcept {
  --holders_;
  if (epoch_ != 0) epoch_ = 0;
  hold.set(nullptr, nullptr);
  if (&hold == &first_) [[likely]] {
    first_is_taken_ = false;
  } else if (&hold != &unlisted_hold) {
    taken_.remove(static_cast<extra_hold&>(hold));
    spare_.push_front(static_cast<extra_hold&>(hold));
  }
}

void lock_core::release(lock_hold& hold) noexcept {
  wake_list woken;
  const brief_lock_guard guard(*this);
  leave(hold);
  if (had_waiter_) [[unlikely]] {
    pass_on(woken);
  }
}

[[gnu::noinline]] void lock_core::pass_on(wake_list& woken) noexcept {
  if (kind_ == kind::shared_mutex) {
    admit_waiters(woken);
  } else if (queued_wait* const next = wake_one(woken)) {
    hand_to(static_cast<lock_waiter&>(*next));
  }
}

const char* lock_waiter::waits_for() const noexcept {
  if (kind_ == lock_core::kind::mutex) return "mutex";
  return wanted_ == lock_access::shared ? "shared_mutex (shared)" : "shared_mutex (exclusive)";
}

bool lock_waiter::try_locked(wake_list& /*woken*/) {
  if (lock_core& lock = core(); lock.holders_ == 0 && lock.front() == nullptr) [[likely]] {
    hold_ = &lock.first_;
    lock.holders_ = 1;
    lock.held_as_ = wanted_;
    lock.first_is_taken_ = true;
    return true;
  }
  return try_beside_others();
}

// Apart, so that taking a free lock saves no registers.
[[gnu::noinline]] bool lock_waiter::try_beside_others() noexcept {
  hold_ = core().try_enter(wanted_);
  if (hold_ == nullptr) core().had_waiter_ = true;
  return hold_ != nullptr;
}

void lock_waiter::left_queue(wake_list& woken) noexcept {
  if (kind_ == lock_core::kind::shared_mutex) core().admit_waiters(woken);
}

lock_inspection::lock_inspection(const lock_waiter& waiter) noexcept : waiter_(waiter) {
  inspection_lock.lock();
  if (!waiter.is_blocked()) return;
  lock_core& lock = waiter.core();
  lock.lock();
  if (!waiter.is_blocked()) {
    lock.unlock();
    return;
  }
  if (lock.epoch_ == 0) lock.epoch_ = ++last_lock_epoch;
  lock_ = &lock;
}

lock_inspection::~lock_inspection() {
  if (lock_ != nullptr) lock_->unlock();
  inspection_lock.unlock();
}

const wait* lock_inspection::writer_ahead() const noexcept {
  return lock_->has_room_for(waiter_.wanted_) ? &whole_wait(*lock_->front()) : nullptr;
}

}  // namespace weft::detail
