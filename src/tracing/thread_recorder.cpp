#include "tracing/thread_recorder.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <new>
#include <utility>

#include <weft/detail/job_state.hpp>

#include "runtime/worker_context.hpp"

namespace weft::detail {
namespace {

using event_kind = trace_event::kind;

constexpr std::size_t longest_traced_name = 256;
/// Of the lengths that a thread sees of a queue in this time, it keeps the last.
constexpr std::chrono::microseconds sample_window{100};
/// How far up to look for a coroutine of the user's.
constexpr int most_library_awaiters = 16;
/// How long a copy holds the thread up: some tens of microseconds.
constexpr std::uint64_t events_per_lock = 1024;

std::string name_of_this_thread() {
  std::array<char, 16> name{};
  ::prctl(PR_GET_NAME, name.data());
  return name.data();
}

/// Without memory it is left empty.
void set_name(trace_event& event, std::string_view name) noexcept {
  event.name.clear();
  try {
    if (!name.empty()) event.name.append(name.substr(0, longest_traced_name));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace

thread_recorder::thread_recorder(std::size_t capacity)
    : id_(::gettid()), name_(name_of_this_thread()) {
  ring_.reset(event_ring::reserve(capacity));
}

const trace_site* thread_recorder::site_of(frame& task) noexcept {
  frame* awaiter = &task;
  for (int steps = 0; awaiter != nullptr && steps <= most_library_awaiters; ++steps) {
    const trace_site* const site = sites_.find(awaiter->site);
    if (site == nullptr || !site->is_library) return site;
    awaiter = awaiter->parent->suspended_awaiter();
  }
  return sites_.find(task.site);
}

bool thread_recorder::begin_task(frame& task) noexcept {
  const job_state* const job = task.node->job();
  // Only this thread writes the slices and their depth, so it reads them without the lock.
  if (slice* const outer = depth_ > 0 ? &slices_[depth_ - 1] : nullptr;
      outer != nullptr && outer->job == job && outer->event.site == nullptr) {
    const trace_site* const body = site_of(task);
    const brief_lock_guard guard(lock_);
    outer->event.site = body;
    return false;
  }
  if (task.home != nullptr) return begin_slice(event_kind::task, &task, site_of(task), job);
  return extend_slice(job) || begin_slice(event_kind::fork, &task, site_of(task), job);
}

bool thread_recorder::begin_job(const job_state& job) noexcept {
  return begin_slice(event_kind::job, &job, nullptr, &job);
}

bool thread_recorder::begin_park() noexcept {
  return begin_slice(event_kind::parked, nullptr, nullptr, nullptr);
}

bool thread_recorder::begin_slice(event_kind type, const work* item, const trace_site* site,
                                  const job_state* job) noexcept {
  if (depth_ == most_nested_slices) return false;
  const time_point now = std::chrono::steady_clock::now();
  const brief_lock_guard guard(lock_);
  push_last_slice();
  if (current_context != nullptr) sample_queues(current_context->owner, now);
  slice& begun = slices_[depth_++];
  begun.job = job;
  begun.event.type = type;
  begun.event.begin = now;
  begun.event.end = trace_event::unfinished;
  begun.event.item = item;
  begun.event.site = site;
  set_name(begun.event, job != nullptr ? job->name() : std::string_view());
  return true;
}

bool thread_recorder::extend_slice(const job_state* job) noexcept {
  const brief_lock_guard guard(lock_);
  if (!has_last_slice_ || slices_[depth_].job != job) return false;
  has_last_slice_ = false;
  slices_[depth_++].event.end = trace_event::unfinished;
  return true;
}

void thread_recorder::end_slice() noexcept {
  if (depth_ == 0) return;  // It began in the parent process.
  const time_point now = std::chrono::steady_clock::now();
  const brief_lock_guard guard(lock_);
  push_last_slice();
  slices_[--depth_].event.end = now;
  has_last_slice_ = true;
}

void thread_recorder::push_last_slice() noexcept {
  if (std::exchange(has_last_slice_, false)) ring_.push() = std::move(slices_[depth_].event);
}

trace_event& thread_recorder::push_instant(event_kind type, time_point when,
                                           const void* item) noexcept {
  push_last_slice();
  trace_event& event = ring_.push();
  event.type = type;
  event.begin = event.end = when;
  event.item = item;
  event.site = nullptr;
  event.is_in_slice = depth_ > 0;
  return event;
}

void thread_recorder::on_wake(const wait& ended) noexcept {
  const work* const task = &ended.task();
  const char* const what = ended.waits_for();
  const time_point now = std::chrono::steady_clock::now();
  const brief_lock_guard guard(lock_);
  trace_event& event = push_instant(event_kind::wait, now, task);
  event.begin = std::min(ended.since(), now);  // A virtual clock may be ahead.
  set_name(event, what);
}

void thread_recorder::on_post(const work& item) noexcept {
  const time_point now = std::chrono::steady_clock::now();
  const brief_lock_guard guard(lock_);
  push_instant(event_kind::post, now, &item);
}

void thread_recorder::on_steal(int victim) noexcept {
  const time_point now = std::chrono::steady_clock::now();
  const brief_lock_guard guard(lock_);
  push_instant(event_kind::steal, now, nullptr).number = victim;
}

void thread_recorder::on_submitted(const scheduler_base& executor) noexcept {
  const time_point now = std::chrono::steady_clock::now();
  const brief_lock_guard guard(lock_);
  sample_queues(executor, now);
}

void thread_recorder::sample_queues(const scheduler_base& executor, time_point now) noexcept {
  const queue_lengths lengths = executor.sample_queues();
  if (lengths.shared >= 0) update(shared_queue_, executor, lengths.shared, now);
  if (lengths.own >= 0) update(own_queue_, executor, lengths.own, now);
}

void thread_recorder::update(sample& latest, const scheduler_base& executor, std::int64_t length,
                             time_point now) noexcept {
  if (now >= latest.window_end || latest.event.item != &executor) {
    if (latest.is_set()) ring_.push() = std::move(latest.event);
    latest.window_end = now + sample_window;
    latest.event.item = &executor;
    set_name(latest.event, executor.name());
  }
  latest.event.begin = latest.event.end = now;
  latest.event.number = length;
}

void thread_recorder::reset(event_ring::storage fresh) noexcept {
  const lock_guard guard(lock_);
  fresh = ring_.reset(std::move(fresh));  // Freed after the lock.
  has_last_slice_ = false;
  shared_queue_.window_end = own_queue_.window_end = time_point::min();
}

thread_trace thread_recorder::copy() {
  thread_trace trace{.id = id_, .name = name_, .sites = shared_from_this()};
  std::uint64_t next = 0;
  std::uint64_t count = 0;
  {
    const lock_guard guard(lock_);
    for (std::size_t i = 0; i < depth_ + (has_last_slice_ ? 1 : 0); ++i) {
      trace.events.push_back(slices_[i].event);
    }
    for (const sample* const latest : {&shared_queue_, &own_queue_}) {
      if (latest->is_set()) trace.events.push_back(latest->event);
    }
    trace.copied_at = std::chrono::steady_clock::now();
    next = ring_.end();
    count = next - ring_.first();
  }
  trace.events.reserve(trace.events.size() + count);
  // Newest first, until it meets the thread, which overwrites the oldest. So there is no gap.
  for (;;) {
    const lock_guard guard(lock_);
    for (std::uint64_t i = 0; i < events_per_lock; ++i) {
      if (next <= ring_.first()) {
        trace.lost_until = ring_.lost_until();
        return trace;
      }
      trace.events.push_back(ring_.at(--next));
    }
  }
}

}  // namespace weft::detail
