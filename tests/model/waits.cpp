#include "model/waits.hpp"

#include <algorithm>
#include <utility>

namespace weft::model {
namespace {

/// No two of the arms may share a queue.
class all_queues_locked {
 public:
  explicit all_queues_locked(const std::vector<channel_wait*>& arms) {
    for (const channel_wait* const arm : arms) queues_.push_back(&arm->queue());
    if (keeps_step("lock in the order of addresses")) std::ranges::sort(queues_);
    for (channel* const queue : queues_) queue->lock();
  }
  ~all_queues_locked() {
    for (channel* const queue : queues_) queue->unlock();
  }

 private:
  std::vector<channel*> queues_;
};

}  // namespace

stop_batch::~stop_batch() {
  while (!claimed_.empty()) {
    wait& first = *claimed_.front();
    claimed_.erase(claimed_.begin());
    first.deliver_stop(*this);
  }
}

void stop_batch::claim(wait& listener) {
  if (listener.state().request_stop()) claimed_.push_back(&listener);
}

wake_list::~wake_list() {
  for (wait* const woken : waits_) woken->complete();
}

void task::await(wait& awaited) {
  if (!awaited.suspend(*this)) resume(awaited);
}

void task::request_stop() {
  stop_batch batch;
  const detail::lock_guard lock(lock_);
  stopped_ = true;
  if (listener_ != nullptr) batch.claim(*listener_);
}

bool task::add(wait& listener) {
  const detail::lock_guard lock(lock_);
  listener_ = &listener;
  return !stopped_;
}

void task::resume(wait& awaited) {
  require(result() == no_result, "a task resumes once");
  result_.write(awaited.settle());
  require(result() != no_result, "a task sees how its wait ended");
  {
    const detail::lock_guard lock(lock_);
    listener_ = nullptr;
    require(stopped_ || result() != was_cancelled, "only a stop cancels a task");
  }
  awaited.destroy();
}

void wait::require_alive() const {
  require(destroyed_.read() == 0, "nothing uses a wait after its task has resumed");
}

detail::wait_state<atomics>& wait::state() {
  require_alive();
  return state_;
}

select_wait* wait::selection() const {
  require_alive();
  return select_;
}

void wait::set_result(int result) {
  require_alive();
  require(result_.read() == no_result, "a wait gets one result");
  result_.write(result);
}

int wait::settle() { return cancelled_.read() != 0 ? was_cancelled : result(); }

bool wait::suspend(task& awaiter) {
  if (try_now()) return false;
  task_ = &awaiter;
  if (!awaiter.add(*this)) {
    cancelled_.write(1);
    return false;
  }
  if (!start()) return false;
  stop_batch stops;
  return !state().release([&] { abort(stops); });
}

bool wait::try_claim() {
  const auto claim = [this] { return state().try_claim(); };
  if (selection() == nullptr || !keeps_step("choose with a claim")) return claim();
  return selection()->choose_if(*this, claim);
}

void wait::resume(stop_batch& stops) {
  if (selection() != nullptr) {
    selection()->arm_ended(*this, stops);
  } else {
    task_->resume(*this);
  }
}

void wait::complete(stop_batch& stops) {
  if (state().complete()) resume(stops);
}

void wait::complete() {
  stop_batch stops;
  complete(stops);
}

void wait::complete_cancelled() {
  cancelled_.write(1);
  complete();
}

void wait::deliver_stop(stop_batch& batch) {
  if (state().release([&] { abort(batch); })) resume(batch);
}

bool channel_wait::try_locked(wake_list& woken) {
  std::vector<channel_wait*>& peers = side(!sends());
  const auto claimed = std::ranges::find_if(peers, &wait::try_claim);
  if (claimed == peers.end()) return false;
  channel_wait& peer = **claimed;
  peers.erase(claimed);
  woken.add(peer);
  const int message = sends() ? message_ : peer.message_;
  peer.set_result(message);
  set_result(message);
  return true;
}

bool channel_wait::try_now() {
  wake_list woken;
  const detail::lock_guard lock(queue_);
  return try_locked(woken);
}

bool channel_wait::start() {
  wake_list woken;
  const detail::lock_guard lock(queue_);
  if (try_locked(woken)) return false;
  enqueue();
  return true;
}

void channel_wait::abort(stop_batch& /*stops*/) {
  {
    const detail::lock_guard lock(queue_);
    require(std::erase(side(sends()), this) == 1, "only a wait that is listed is aborted");
  }
  complete_cancelled();
}

select_wait::select_wait(std::vector<wait*> arms) : arms_(std::move(arms)) {
  for (wait* const arm : arms_) arm->select_ = this;
  shuffle(arms_);
}

select_wait::choice_state& select_wait::choice() {
  require_alive();
  return choice_;
}

std::vector<channel_wait*> select_wait::queued_arms() const {
  std::vector<channel_wait*> queued;
  for (wait* const arm : arms_) {
    if (arm->as_queued() != nullptr) queued.push_back(arm->as_queued());
  }
  return queued;
}

bool select_wait::try_now() {
  const auto ready = std::ranges::find_if(arms_, &wait::try_now);
  if (ready == arms_.end()) return false;
  choice().choose(**ready);
  return true;
}

bool select_wait::try_or_enqueue() {
  if (!keeps_step("lock all queues together")) return try_or_enqueue_lock_by_lock();
  const std::vector<channel_wait*> queued = queued_arms();
  wake_list woken;
  const all_queues_locked lock(queued);
  for (channel_wait* const arm : queued) {
    if (arm->try_locked(woken)) {
      choice().choose(*arm);
      return true;
    }
  }
  choice().expect(static_cast<std::int32_t>(arms_.size()));
  for (channel_wait* const arm : queued) arm->enqueue();
  return false;
}

/// A mutation: the same steps, but each under the lock of its own queue alone.
bool select_wait::try_or_enqueue_lock_by_lock() {
  if (try_now()) return true;
  choice().expect(static_cast<std::int32_t>(arms_.size()));
  for (channel_wait* const arm : queued_arms()) {
    const detail::lock_guard lock(arm->queue());
    arm->enqueue();
  }
  return false;
}

bool select_wait::start() {
  if (try_or_enqueue()) return false;
  stop_batch stops;
  for (wait* const arm : arms_) {
    const bool waits = arm->as_queued() != nullptr || start_arm(*arm);
    if (!waits || arm->state().release([&] { arm->abort(stops); })) arm_ended(*arm, stops);
  }
  return true;
}

bool select_wait::start_arm(wait& arm) {
  if (!arm.state().is_stopping()) return arm.start();
  arm.cancelled_.write(1);
  return false;
}

void select_wait::arm_ended(wait& arm, stop_batch& stops) {
  const bool may_win = arm.cancelled_.read() == 0;
  const bool won = may_win && choose_if(arm, [] { return keeps_step("choose at the end"); });
  if (won && keeps_step("abort the losers")) abort(stops);
  if (choice().arrive() || (won && !keeps_step("wait for the losers"))) {
    cancelled_.write(choice().winner() == nullptr ? 1 : 0);
    complete(stops);
  }
}

void select_wait::abort(stop_batch& stops) {
  for (wait* const arm : arms_) stops.claim(*arm);
}

int select_wait::settle() {
  if (cancelled_.read() != 0) return was_cancelled;
  wait* const winner = choice().winner();
  require(winner != nullptr, "a select that was not cancelled sees its winner");
  return winner->settle();
}

void select_wait::destroy() {
  wait::destroy();
  for (wait* const arm : arms_) arm->destroy();
}

}  // namespace weft::model
