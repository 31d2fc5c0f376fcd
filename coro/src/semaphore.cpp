#include <limits>
#include <stdexcept>

#include <weft/coro/detail/checks.hpp>
#include <weft/coro/semaphore.hpp>

namespace weft {

semaphore::guard& semaphore::guard::operator=(guard&& other) noexcept {
  guard taken(std::move(other));
  std::swap(owner_, taken.owner_);
  return *this;
}

void semaphore::guard::release() noexcept {
  if (semaphore* const owner = std::exchange(owner_, nullptr)) owner->give(1);
}

semaphore::semaphore(std::int64_t permits)
    : permits_(detail::not_negative(permits, "semaphore permits")), total_(permits) {}

semaphore::guard semaphore::try_acquire() noexcept {
  const detail::brief_lock_guard lock(queue_);
  return take() ? guard(*this) : guard();
}

void semaphore::add_permits(std::int64_t count) {
  detail::not_negative(count, "the number of permits to add");
  {
    const detail::lock_guard lock(queue_);
    if (count > std::numeric_limits<std::int64_t>::max() - total_) {
      throw std::invalid_argument("weft: a semaphore holds at most 2^63 - 1 permits");
    }
    total_ += count;
  }
  give(count);
}

std::int64_t semaphore::available() const noexcept {
  const detail::lock_guard lock(queue_);
  return permits_;
}

bool semaphore::take() noexcept {
  if (permits_ == 0) return false;
  --permits_;
  return true;
}

void semaphore::give(std::int64_t count) noexcept {
  detail::wake_list woken;
  const detail::brief_lock_guard lock(queue_);
  // A permit goes straight to a waiter, so that no newcomer can take it first.
  while (count > 0 && queue_.wake_one(woken) != nullptr) --count;
  permits_ += count;
}

}  // namespace weft
