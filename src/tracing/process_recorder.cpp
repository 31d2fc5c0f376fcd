#include "tracing/process_recorder.hpp"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <new>
#include <system_error>
#include <utility>

#include <weft/coro/detail/no_destructor.hpp>

#include "tracing/unfinished_waits.hpp"

namespace weft::detail {
namespace {

/// Bounds the memory of a pool whose threads come and go. The oldest go only as others come, so a
/// trace that is saved at exit has every worker of a large pool.
constexpr std::size_t most_ended_threads = 32;

constinit thread_local thread_recorder* own_recorder = nullptr;
constinit thread_local bool is_past_recording = false;
/// The last start after which the thread found no memory.
constinit thread_local std::uint32_t start_given_up = 0;

/// Calls a function as a thread ends. A `thread_local` would, but its first use takes the loader's
/// lock, which a plugin's constructor may hold while it waits for this thread.
class thread_exit_key {
 public:
  explicit thread_exit_key(void (*call)(void*)) {
    if (const int error = ::pthread_key_create(&key_, call)) {
      throw std::system_error(error, std::generic_category(), "weft: cannot start tracing");
    }
  }
  thread_exit_key(const thread_exit_key&) = delete;
  thread_exit_key& operator=(const thread_exit_key&) = delete;
  /// The function may be unloaded next.
  ~thread_exit_key() { ::pthread_key_delete(key_); }

  [[nodiscard]] pthread_key_t get() const noexcept { return key_; }

 private:
  pthread_key_t key_{};
};

}  // namespace

process_recorder& process_recorder::instance() noexcept {
  static no_destructor<process_recorder> only;
  return only.value;
}

void process_recorder::start(std::size_t events_per_thread) {
  static const thread_exit_key key(&remove_this_thread);
  const lock_guard guard(lock_);
  std::vector<event_ring::storage> rings(running_.size());
  for (event_ring::storage& each : rings) each = event_ring::reserve(events_per_thread);

  began_ = std::chrono::steady_clock::now();
  auto ring = rings.begin();
  for (const thread_entry& each : running_) each.recorder->reset(std::move(*ring++));
  ended_.clear();
  waits_at_stop_.clear();
  exit_key_ = key.get();
  capacity_ = events_per_thread;
  stopped_ = time_point::max();
  lost_until_ = time_point::min();
  lacked_memory_ = false;
  starts_.fetch_add(1, std::memory_order_relaxed);
  installed_tracer.store(this, std::memory_order_release);  // Pairs with active_tracer().
}

void process_recorder::stop() noexcept {
  if (active_tracer() == nullptr) return;
  std::optional<std::vector<unfinished_wait>> waits;
  try {
    waits = find_unfinished_waits();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): noted below.
  }
  const lock_guard guard(lock_);
  if (stopped_ != time_point::max()) return;
  stopped_ = std::chrono::steady_clock::now();  // First, so that all before it is recorded.
  installed_tracer.store(nullptr, std::memory_order_relaxed);  // It publishes nothing.
  lacked_memory_ = lacked_memory_ || !waits.has_value();
  if (waits.has_value()) waits_at_stop_ = *std::move(waits);
}

void process_recorder::abandon() noexcept {
  installed_tracer.store(nullptr, std::memory_order_relaxed);  // There is no other thread.
  own_recorder = nullptr;
  start_given_up = 0;
  std::construct_at(&instance());
}

std::optional<trace_snapshot> process_recorder::snapshot() {
  trace_snapshot trace;
  std::list<thread_entry> threads;
  {
    const lock_guard guard(lock_);
    if (capacity_ == 0) return std::nullopt;
    trace = {.begin = began_,
             .end = stopped_,
             .lost_until = lacked_memory_ ? time_point::max() : lost_until_,
             .waits = waits_at_stop_};
    threads = ended_;
    threads.insert(threads.end(), running_.begin(), running_.end());
  }
  for (const thread_entry& each : threads) trace.threads.push_back(each.recorder->copy());
  if (trace.end == time_point::max()) {
    trace.waits = find_unfinished_waits();
    trace.end = std::chrono::steady_clock::now();
  }
  return trace;
}

bool process_recorder::lacked_memory() noexcept {
  const lock_guard guard(lock_);
  return lacked_memory_;
}

inline thread_recorder* process_recorder::own() noexcept {
  return own_recorder != nullptr ? own_recorder : add_this_thread();
}

thread_recorder* process_recorder::add_this_thread() noexcept {
  const std::uint32_t start = starts_.load(std::memory_order_relaxed);
  if (is_past_recording || start == start_given_up) return nullptr;
  const lock_guard guard(lock_);
  try {
    running_.push_back({.recorder = std::make_shared<thread_recorder>(capacity_)});
  } catch (const std::bad_alloc&) {
    lacked_memory_ = true;
    start_given_up = start;
    return nullptr;
  }
  own_recorder = running_.back().recorder.get();
  // If this fails, as it does late in `exit`, the thread only goes on counting as running.
  static_cast<void>(::pthread_setspecific(exit_key_, this));
  if (ended_.size() > most_ended_threads) {
    lost_until_ = ended_.front().ended_at;
    ended_.pop_front();
  }
  return own_recorder;
}

void process_recorder::remove_this_thread(void* recorder) noexcept {
  auto& self = *static_cast<process_recorder*>(recorder);
  is_past_recording = true;
  const thread_recorder* const own = std::exchange(own_recorder, nullptr);
  if (own == nullptr) return;
  const lock_guard guard(self.lock_);
  const auto entry = std::ranges::find_if(
      self.running_, [&](const thread_entry& each) { return each.recorder.get() == own; });
  entry->ended_at = std::chrono::steady_clock::now();
  self.ended_.splice(self.ended_.end(), self.running_, entry);
}

bool process_recorder::begin_task(frame& task) noexcept {
  thread_recorder* const recorder = own();
  return recorder != nullptr && recorder->begin_task(task);
}

bool process_recorder::begin_job(const job_state& job) noexcept {
  thread_recorder* const recorder = own();
  return recorder != nullptr && recorder->begin_job(job);
}

bool process_recorder::begin_park() noexcept {
  thread_recorder* const recorder = own();
  return recorder != nullptr && recorder->begin_park();
}

bool process_recorder::extend_slice(const job_state& job) noexcept {
  return own_recorder != nullptr && own_recorder->extend_slice(&job);
}

void process_recorder::end_slice() noexcept {
  if (own_recorder != nullptr) own_recorder->end_slice();
}

void process_recorder::on_wake(const wait& ended) noexcept {
  if (thread_recorder* const recorder = own()) recorder->on_wake(ended);
}

void process_recorder::on_post(const work& item) noexcept {
  if (thread_recorder* const recorder = own()) recorder->on_post(item);
}

void process_recorder::on_submitted(const scheduler& executor) noexcept {
  if (thread_recorder* const recorder = own()) {
    recorder->on_submitted(static_cast<const scheduler_base&>(executor));
  }
}

void process_recorder::on_steal(int victim) noexcept {
  if (thread_recorder* const recorder = own()) recorder->on_steal(victim);
}

}  // namespace weft::detail
