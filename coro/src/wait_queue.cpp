#include <stdexcept>
#include <string>
#include <thread>

#include <weft/coro/detail/wait_queue.hpp>

namespace weft::detail {

bool queued_wait::attempt(bool or_queue) {
  wake_list woken;
  const lock_guard lock(queue_);
  if (try_now(woken)) return true;
  if (or_queue) queue_.waits_.push_back(*this);
  return false;
}

void queued_wait::abort(stop_batch& /*stops*/) noexcept {
  {
    const lock_guard lock(queue_);
    queue_.waits_.remove(*this);
  }
  complete_cancelled();
}

void queued_wait::finish() {
  wait::finish();
  if (orphaned_) {
    throw std::logic_error(std::string("weft: an object was destroyed during a wait on it (") +
                           waits_for() + "). Let it outlive the tasks that use it.");
  }
}

queued_wait* wait_queue::wake_one(wake_list& woken, std::uint8_t side) noexcept {
  for (queued_wait* each = waits_.front(); each != nullptr; each = waits_.next(*each)) {
    if (each->side_ != side) {
      if (each->is_stopping()) continue;
      return nullptr;  // Live waits are all on one side.
    }
    if (each->try_claim()) {
      waits_.remove(*each);
      woken.waits_.push_back(*each);
      return each;
    }
  }
  return nullptr;
}

void wait_queue::wake_all(wake_list& woken, std::uint8_t side) noexcept {
  for (queued_wait* each = waits_.front(); each != nullptr;) {
    queued_wait& candidate = *std::exchange(each, waits_.next(*each));
    if (candidate.side_ == side && candidate.try_claim()) {
      waits_.remove(candidate);
      woken.waits_.push_back(candidate);
    }
  }
}

wait_queue::~wait_queue() {
  wake_list woken;
  for (;; std::this_thread::yield()) {
    const lock_guard lock(*this);
    wake_all(woken, 0);
    wake_all(woken, 1);
    if (waits_.empty()) break;  // Otherwise a canceller is on its way to take its wait out.
  }
  for (queued_wait* each = woken.waits_.front(); each != nullptr; each = woken.waits_.next(*each)) {
    each->orphaned_ = true;
  }
}

}  // namespace weft::detail
