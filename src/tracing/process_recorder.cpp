#include "tracing/process_recorder.hpp"

#include <algorithm>
#include <chrono>
#include <new>
#include <utility>

#include <weft/coro/detail/no_destructor.hpp>

namespace weft::detail {
namespace {

/// Bounds the memory of a pool whose threads come and go. The oldest go only as others come, so a
/// trace that is saved at exit has every worker of a large pool.
constexpr std::ptrdiff_t most_ended_threads = 32;

constinit thread_local thread_recorder* own_recorder = nullptr;
constinit thread_local bool is_past_recording = false;

}  // namespace

struct process_recorder::thread_exit {
  ~thread_exit() { instance().remove_this_thread(); }
};

process_recorder& process_recorder::instance() noexcept {
  static no_destructor<process_recorder> only;
  return only.value;
}

void process_recorder::start(std::size_t events_per_thread) {
  const lock_guard guard(lock_);
  recorders_.erase(recorders_.begin(), recorders_.begin() + std::exchange(ended_, 0));
  began_ = std::chrono::steady_clock::now();
  for (const auto& each : recorders_) each->reset(events_per_thread);
  capacity_ = events_per_thread;
  stopped_ = time_point::max();
  lacked_memory_ = false;
  installed_tracer.store(this, std::memory_order_release);  // Pairs with active_tracer().
}

void process_recorder::stop() noexcept {
  const lock_guard guard(lock_);
  // First: all that happens before this time is still recorded.
  stopped_ = std::min(stopped_, std::chrono::steady_clock::now());
  installed_tracer.store(nullptr, std::memory_order_relaxed);  // It publishes nothing.
}

void process_recorder::abandon() noexcept {
  installed_tracer.store(nullptr, std::memory_order_relaxed);  // There is no other thread.
  own_recorder = nullptr;
  std::construct_at(&instance());
}

std::optional<trace_snapshot> process_recorder::snapshot() {
  trace_snapshot trace;
  recorder_list recorders;
  {
    const lock_guard guard(lock_);
    if (capacity_ == 0) return std::nullopt;
    trace.begin = began_;
    trace.end = std::min(stopped_, std::chrono::steady_clock::now());
    recorders = recorders_;
  }
  for (const auto& each : recorders) trace.threads.push_back(each->copy());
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
  if (is_past_recording) return nullptr;
  thread_local const thread_exit at_exit;
  const lock_guard guard(lock_);
  try {
    own_recorder = recorders_.emplace_back(std::make_shared<thread_recorder>(capacity_)).get();
  } catch (const std::bad_alloc&) {
    lacked_memory_ = true;
  }
  if (ended_ > most_ended_threads) {
    recorders_.erase(recorders_.begin());
    --ended_;
  }
  return own_recorder;
}

void process_recorder::remove_this_thread() noexcept {
  is_past_recording = true;
  const thread_recorder* const recorder = std::exchange(own_recorder, nullptr);
  if (recorder == nullptr) return;
  const lock_guard guard(lock_);
  const auto place = std::ranges::find(recorders_, recorder, &recorder_list::value_type::get);
  std::iter_swap(recorders_.begin() + ended_++, place);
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

void process_recorder::end_slice() noexcept {
  if (own_recorder != nullptr) own_recorder->end_slice();
}

void process_recorder::on_wait(const work* task, const char* what, std::source_location where,
                               time_point since) noexcept {
  if (thread_recorder* const recorder = own()) recorder->on_wait(task, what, where, since);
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
