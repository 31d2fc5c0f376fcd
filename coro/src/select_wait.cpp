#include <algorithm>
#include <functional>
#include <stdexcept>
#include <utility>

#include <weft/coro/detail/select_wait.hpp>
#include <weft/coro/detail/shuffle.hpp>
#include <weft/coro/detail/wait_queue.hpp>

namespace weft::detail {

/// Holds the lock of each queue that an arm waits in. They are taken in the order of their
/// addresses, so two selects cannot deadlock.
class select_wait::all_queues_locked {
 public:
  explicit all_queues_locked(std::span<wait* const> arms) noexcept : arms_(arms) {
    for (wait_queue* queue = after(nullptr); queue != nullptr; queue = after(queue)) queue->lock();
  }
  all_queues_locked(const all_queues_locked&) = delete;
  all_queues_locked& operator=(const all_queues_locked&) = delete;
  ~all_queues_locked() {
    for (wait_queue* queue = after(nullptr); queue != nullptr; queue = after(queue)) {
      queue->unlock();
    }
  }

 private:
  [[nodiscard]] wait_queue* after(const wait_queue* previous) const noexcept {
    constexpr std::less<> below;
    wait_queue* next = nullptr;
    for (wait* const arm : arms_) {
      const queued_wait* const queued = arm->as_queued();
      if (queued == nullptr || !below(previous, &queued->queue())) continue;
      if (next == nullptr || below(&queued->queue(), next)) next = &queued->queue();
    }
    return next;
  }

  std::span<wait* const> arms_;
};

void select_wait::set_arms(std::span<wait*> arms, arm_order order) {
  if (arms.empty()) {
    throw std::logic_error(
        "weft: every arm of this select is turned off, so it would wait for ever. End the loop "
        "when the last arm goes off.");
  }
  for (wait* const arm : arms) {
    arm->is_arm_ = true;
    arm->select_ = this;
  }
  if (order == arm_order::random) {
    // In most selects this leaves one arm, so the branches that follow can be predicted.
    const auto blocked = std::ranges::partition(arms, [](wait* arm) {
      const queued_wait* const queued = arm->as_queued();
      return queued == nullptr || queued->may_be_ready();
    });
    shuffle(std::span(arms.begin(), blocked.begin()));
  }
  arms_ = arms;
}

bool select_wait::try_now() {
  for (wait*& arm : arms_) {
    if (arm->try_now()) {
      choice_.choose(*arm);
      return true;
    }
    if (winner() != nullptr) {  // It has claimed itself: it cannot be undone, but is sure to end.
      arms_ = std::span(&arm, 1);
      break;
    }
  }
  return false;
}

/// Tries the arms that wait in queues, and failing that lists them all, as one step. So of two
/// selects on opposite ends of a channel, the later finds the earlier, and is not yet visible.
bool select_wait::try_or_enqueue() {
  wake_list woken;
  const all_queues_locked lock(arms_);
  for (wait* const arm : arms_) {
    queued_wait* const queued = arm->as_queued();
    if (queued != nullptr && queued->attempt(woken)) {
      choice_.choose(*arm);
      return true;
    }
  }
  choice_.expect(static_cast<std::int32_t>(arms_.size()));
  for (wait* const arm : arms_) {
    if (queued_wait* const queued = arm->as_queued()) queued->enqueue();
  }
  return false;
}

bool select_wait::start() {
  if (try_or_enqueue()) return false;
  started_ = true;
  count_arms(1);
  stop_batch stops;
  for (wait* const arm : arms_) {
    const bool waits = arm->as_queued() != nullptr || start_arm(*arm);
    if (!waits || arm->state_.release([&] { arm->abort(stops); })) arm_ended(*arm, stops);
  }
  return true;
}

/// False if the arm is over already.
bool select_wait::start_arm(wait& arm) noexcept {
  if (arm.is_stopping()) {
    arm.cancelled_ = true;
    return false;
  }
  try {
    return arm.start();
  } catch (...) {
    if (choose_if(arm, [] { return true; })) start_error_ = std::current_exception();
    return false;
  }
}

void select_wait::arm_ended(wait& arm, stop_batch& stops) noexcept {
  // An arm whose end has no effect, such as a sleep, is chosen only here. So is an I/O
  // operation that was aborted, whose result then says why.
  if (!arm.cancelled_ && choose_if(arm, [] { return true; })) abort(stops);
  if (choice_.arrive()) {
    cancelled_ = winner() == nullptr;
    complete(stops);
  }
}

void select_wait::abort(stop_batch& stops) noexcept {
  for (wait* const arm : arms_) stops.claim(*arm);
}

void select_wait::count_arms(int change) const noexcept {
  for (const wait* const arm : arms_) {
    if (arm->source_ != wait_source::inside) task().home->count_wait(arm->source_, change);
  }
}

status select_wait::settle() noexcept {
  if (started_) count_arms(-1);
  status ended = wait::settle();
  return start_error_ ? status(std::exchange(start_error_, nullptr)) : std::move(ended);
}

}  // namespace weft::detail
