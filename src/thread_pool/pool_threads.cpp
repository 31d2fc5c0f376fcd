// The life of a thread_pool's threads, and how resumptions reach them.

#include <algorithm>
#include <chrono>
#include <exception>
#include <memory>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/coro/detail/tracer.hpp>

#include "platform/process_exit.hpp"
#include "thread_pool/pool_core.hpp"

namespace weft::detail {
namespace {

constinit thread_local const pool_core* starting_thread_for = nullptr;

/// Whoever this wakes is woken by the job, also in the trace.
void conclude(job_state& job) noexcept {
  const trace_slice slice(trace_slice::extended{}, job);
  job.publish_and_release();
}

}  // namespace

bool pool_core::is_in_factory() const noexcept { return starting_thread_for == this; }

pool_core::locked::locked(pool_core& pool, injection_mode injection) noexcept : pool_(pool) {
  if (pool.is_in_factory()) {
    die("a thread_factory used its own pool, whose lock it is called under. Use on_start for "
        "that.");
  }
  pool.lock_.lock();
  if (injection == injection_mode::close) pool.close_injection();
}

pool_core::locked::~locked() {
  const futex_word* const word = std::exchange(pool_.to_wake_, nullptr);
  pool_.lock_.unlock();
  if (word != nullptr) futex_wake_one(word);
}

void pool_core::wake_later(const futex_word* word) noexcept {
  if (word == nullptr) return;
  if (const futex_word* const earlier = std::exchange(to_wake_, word)) futex_wake_one(earlier);
}

void pool_core::post(work& item) noexcept {
  const keep_alive_guard alive(*this);
  const locked guard(*this);
  queue_for(item).push(item);
  spread_resumptions();
}

// The caller of the next two is on its way back to finish_and_take(), which spreads what is left.

void pool_core::requeue(work& item) noexcept {
  const locked guard(*this);
  queue_for(item).push_yielded(item, own_tree());
}

void pool_core::post_fork(work& child) noexcept {
  const locked guard(*this);
  queue_for(child).push_fork(child, own_tree());
}

fork_queue::tree_ref& pool_core::own_tree() noexcept {
  auto* const thread = static_cast<pool_thread*>(current_context->worker);
  return thread != nullptr ? thread->tree : driver_tree_;
}

bool pool_core::checkpoint() noexcept {
  const locked guard(*this);
  // The driver's thread runs tasks while the pool has no other, and then its timers and I/O wait.
  const bool is_driver = current_context != nullptr && current_context->own_driver == &driver_;
  // A synchronous queue is always empty: its jobs wait in `blocked_`.
  const bool others_wait = is_driver || has_resumptions() || !queue_.empty() || !blocked_.empty();
  this_thread.budget = others_wait ? 0 : full_budget;
  return others_wait;
}

void pool_core::retire(job_state& job) noexcept {
  const worker_context* const own = context_in(this);
  if (own == nullptr || own->worker == nullptr || own->strand != nullptr) {
    executor_core::retire(job);
    return;
  }
  // Left to finish_and_take(), so that a caller who has the result finds this thread free.
  static_cast<pool_thread*>(own->worker)->ended = &job;
}

work* pool_core::next_resumption(fork_queue::tree_ref& tree) noexcept {
  return has_resumptions() ? &resumptions_.pop(resumptions_.choose(std::nullopt), tree) : nullptr;
}

work* pool_core::next_work(fork_queue::tree_ref& tree) noexcept {
  if (!has_resumptions()) return next_job();
  const job_state* const queued = queue_.front();
  const ranked_resumptions::pick next = resumptions_.choose(
      queued != nullptr ? std::optional(queue_.rank_of(*queued)) : std::nullopt);
  work* const job = next == ranked_resumptions::pick::new_job ? next_job() : nullptr;
  return job != nullptr ? job : &resumptions_.pop(next, tree);
}

void pool_core::spread_resumptions() noexcept {
  while (has_resumptions()) {
    if (idle_.empty()) {
      // Past the core size, one start at a time: a burst of wake-ups must not get a thread each.
      if (size_ >= std::max(limits_.core_threads, 1) && (starting_ > 0 || !may_grow())) return;
      if (!try_start_thread()) {
        if (size_ == 0) driver_.unpark();  // The driver thread runs them instead.
        return;
      }
    }
    give_to_idle(*next_resumption(idle_.front()->tree));
  }
}

void pool_core::set_running(pool_thread& thread, const work* item) noexcept {
  const bool plain = item != nullptr && starts_plain_job(*item);
  plain_running_ += static_cast<int>(plain) - static_cast<int>(thread.runs_plain_job);
  thread.runs_plain_job = plain;
  thread.has_work = item != nullptr;
  thread.job = item != nullptr ? job_of(*item) : nullptr;
}

void pool_core::give_to_idle(work& item) noexcept {
  pool_thread& thread = *idle_.pop_front();
  set_running(thread, &item);
  wake_later(thread.give(item));
}

void pool_core::notify_idle() noexcept {
  for (auto* each = idle_.front(); each != nullptr; each = idle_.next(*each)) {
    wake_later(each->notify());
  }
}

void pool_core::start_thread() {
  const pool_core* const outer = std::exchange(starting_thread_for, this);
  std::unique_ptr<pool_thread> thread;
  lifecycle().on_thread_start();
  try {
    thread = std::make_unique<pool_thread>(free_shards_.empty() ? 0 : free_shards_.back());
    thread->handle = starter_.start([this, &self = *thread] { run_thread(self); },
                                    [this, &self = *thread] { thread_left(self); });
  } catch (...) {
    log().warn(topic::threads, "cannot start a thread: ", describe(std::current_exception()));
    starting_thread_for = outer;
    throw;
  }
  starting_thread_for = outer;
  if (thread->shard != 0) free_shards_.pop_back();
  idle_.push_front(*thread);
  threads_.push_back(*thread.release());
  ++starting_;
  largest_size_ = std::max(largest_size_, ++size_);
}

void pool_core::require_thread() {
  const locked guard(*this);
  if (size_ == 0 && !is_shutdown()) start_thread();
}

bool pool_core::try_provide_thread() noexcept {
  const locked guard(*this);
  return size_ > 0 || try_start_thread() || try_start_driver();
}

bool pool_core::try_start_thread() noexcept {
  try {
    start_thread();
    return true;
  } catch (...) {
    return false;
  }
}

bool pool_core::start_threads_for_queue() noexcept {
  const int before = size_;
  const int wanted =
      limits_.growth == growth::threads_first ? limits_.max_threads : limits_.core_threads;
  while (size_ < wanted && !queue_.empty() && try_start_thread()) {
    if (work* const item = next_job()) give_to_idle(*item);
  }
  return size_ > before;
}

bool pool_core::may_grow() const noexcept {
  return size_ < limits_.max_threads &&
         (limits_.growth == growth::threads_first || queue_.is_full());
}

bool pool_core::must_leave() noexcept {
  if (size_ > limits_.max_threads || closing_) return true;
  // After shutdown, threads stay only for jobs that may yet resume.
  return is_shutdown() && !expects_resumptions(plain_running_);
}

bool pool_core::expects_resumptions(int plain_jobs) noexcept {
  return counters().begun_count() > plain_jobs || !lifecycle().strands().empty();
}

time_point pool_core::idle_deadline(pool_thread& self) noexcept {
  const bool is_surplus = limits_.allow_core_timeout || size_ > limits_.core_threads;
  const bool is_needed = waiting_for_pool_ > 0 && waiting_for_pool_ == size_ - 1;
  if (is_surplus && is_needed) keeps_last_free_thread_ = true;
  if (!is_surplus || is_needed) {
    self.surplus_since.reset();
    return time_point::max();
  }
  if (!self.surplus_since.has_value()) self.surplus_since = now();
  return detail::after(*self.surplus_since, limits_.keep_alive);
}

void pool_core::run_thread(pool_thread& self) noexcept {
  worker_context own(*this, self.shard, nullptr, &self);
  {
    const locked guard(*this);
    --starting_;
    spread_resumptions();
  }
  for (work* item = idle(self, time_point::min()); item != nullptr; item = finish_and_take(self)) {
    if (lifecycle().is_halted()) [[unlikely]] {
      halt_thread(self);
    }
    this_thread.budget = full_budget;
    item->run(*item);
  }
}

void pool_core::halt_thread(pool_thread& self) noexcept {
  {
    const locked guard(*this);
    set_running(self, nullptr);
  }
  sleep_until_process_ends();
}

work* pool_core::finish_and_take_queued(pool_thread& self) noexcept {
  if (self.ended == nullptr) return nullptr;
  self.back_off_if_crowded(lock_);
  work* item = nullptr;
  {
    const brief_lock_guard guard(lock_);  // Nothing here starts a thread or wakes one.
    if (has_resumptions() || !blocked_.empty() || size_ > limits_.max_threads) return nullptr;
    item = next_job();
    if (item == nullptr) return nullptr;
    own_shard().count_completed(*self.ended);
    self.tree.reset();
    set_running(self, item);
  }
  conclude(*std::exchange(self.ended, nullptr));
  lifecycle().work_finished_before_next();
  return item;
}

work* pool_core::finish_and_take(pool_thread& self) noexcept {
  if (work* const item = finish_and_take_queued(self)) return item;
  job_state* const ended = std::exchange(self.ended, nullptr);
  work* item = nullptr;
  bool leaves = false;
  time_point deadline;
  {
    const locked guard(*this, injection_mode::leave_open);
    if (ended != nullptr) own_shard().count_completed(*ended);
    self.tree.reset();
    if (size_ <= limits_.max_threads) item = next_work(self.tree);
    set_running(self, item);
    if (item == nullptr) {
      leaves = must_leave();
      if (leaves) {
        --size_;
      } else {
        self.clear_signal();
        idle_.push_front(self);
        self.surplus_since.reset();
        deadline = idle_deadline(self);
        if (injection_open_ && spinner_ == nullptr) make_spinner(self);
      }
    }
    admit_blocked();
    spread_resumptions();
  }
  if (ended != nullptr) {
    conclude(*ended);
    work_finished();
  }
  return item != nullptr || leaves ? item : idle(self, deadline);
}

/// `time_point::min()` stands for "not known yet".
work* pool_core::idle(pool_thread& self, time_point deadline) noexcept {
  bool spin = cpus_ > 1;
  if (self.is_spinner.load(std::memory_order_relaxed)) {
    if (std::exchange(spin, false)) spin_for_jobs(self);
    if (work* const item = stop_spinning(self)) return item;
  }
  work* const item = await_work(self, deadline, spin);
  if (self.is_spinner.load(std::memory_order_relaxed)) stop_spinning(self);
  return item;
}

work* pool_core::await_work(pool_thread& self, time_point deadline, bool spin) noexcept {
  for (;; spin = false) {
    if (work* const item = self.await_signal(deadline, spin)) return item;
    const locked guard(*this);
    if (work* const item = self.given()) return item;
    deadline = idle_deadline(self);
    const bool timed_out = now() >= deadline;
    // The last thread may only go if the driver can run resumptions in its place.
    if (must_leave() ||
        (timed_out && (size_ > 1 || !expects_resumptions(0) || try_start_driver()))) {
      idle_.remove(self);
      --size_;
      return nullptr;
    }
    self.clear_signal();
    if (timed_out) {  // It has to stay, so it tries again after another keep-alive.
      self.surplus_since.reset();
      deadline = idle_deadline(self);
    }
  }
}

void pool_core::thread_left(pool_thread& self) noexcept {
  const std::unique_ptr<pool_thread> owned(&self);
  thread_handle predecessor;
  bool last = false;
  {
    const locked guard(*this);
    threads_.remove(self);
    if (self.shard != 0) free_shards_.push_back(self.shard);
    predecessor = std::exchange(last_left_, std::move(self.handle));
    last = closing_ && threads_.empty();
  }
  predecessor.join();
  if (last) end_pool();
}

void pool_core::on_drained() noexcept {
  bool last = false;
  {
    const locked guard(*this);
    closing_ = true;
    notify_idle();
    last = threads_.empty();
  }
  if (last) end_pool();
}

void pool_core::end_pool() noexcept {
  lifecycle().terminate();
  driver_.unpark();
}

void pool_core::join() noexcept {
  lifecycle().block_until_terminated(time_point::max());
  thread_handle last;
  {
    const locked guard(*this);
    last = std::move(last_left_);
  }
  last.join();
  driver_thread_.join();
}

}  // namespace weft::detail
