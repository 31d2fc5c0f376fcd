#include <stdexcept>
#include <string>
#include <thread>

#include <weft/coro/detail/wait_queue.hpp>

namespace weft::detail {

bool queued_wait::try_now() {
  if (queue_.had_to_queue_[side_].load(std::memory_order_relaxed) && selection() == nullptr)
    return false;
  wake_list woken;
  const brief_lock_guard lock(queue_);
  return try_locked(woken);
}

bool queued_wait::start() {
  wake_list woken;
  const brief_lock_guard lock(queue_);
  const bool must_queue = !try_locked(woken);
  if (must_queue) enqueue();
  queue_.had_to_queue_[side_].store(must_queue, std::memory_order_relaxed);
  return must_queue;
}

void queued_wait::enqueue() noexcept { queue_.sides_[side_].push_back(*this); }

void queued_wait::abort(stop_batch& /*stops*/) noexcept {
  {
    const brief_lock_guard lock(queue_);
    queue_.sides_[side_].remove(*this);
  }
  complete_cancelled();
}

status queued_wait::orphan_error() const noexcept {
  return status::of([this] {
    return std::logic_error(std::string("weft: an object was destroyed during a wait on it (") +
                            waits_for() + "). Let it outlive the tasks that use it.");
  });
}

queued_wait* wait_queue::claim_first(wake_list& woken,
                                     intrusive_list<queued_wait>& waits) noexcept {
  for (queued_wait* each = waits.front(); each != nullptr; each = waits.next(*each)) {
    if (each->try_claim()) {
      waits.remove(*each);
      woken.waits_.push_back(*each);
      return each;
    }
  }
  return nullptr;
}

void wait_queue::wake_all(wake_list& woken, std::uint8_t side) noexcept {
  intrusive_list<queued_wait>& waits = sides_[side];
  for (queued_wait* each = waits.front(); each != nullptr;) {
    queued_wait& candidate = *std::exchange(each, waits.next(*each));
    if (candidate.try_claim()) {
      waits.remove(candidate);
      woken.waits_.push_back(candidate);
    }
  }
}

wait_queue::~wait_queue() {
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
