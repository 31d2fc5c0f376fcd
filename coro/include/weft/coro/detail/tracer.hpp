#pragma once

#include <atomic>

#include <weft/coro/detail/frame.hpp>

namespace weft::detail {

class wait;

/// Hears what the calling thread does, while tracing is on. It is never destroyed, and may be
/// called under any lock.
class tracer {
 public:
  // Each of these begins a slice of the thread's time. True calls for an `end_slice`.

  virtual bool begin_task(frame& task) noexcept = 0;
  virtual bool begin_job(const job_state& job) noexcept = 0;
  virtual bool begin_park() noexcept = 0;
  /// Takes up the slice of `job` again, if the thread has done nothing else since.
  virtual bool extend_slice(const job_state& job) noexcept = 0;
  virtual void end_slice() noexcept = 0;

  /// `ended` is over, and its task is about to be queued.
  virtual void on_wake(const wait& ended) noexcept = 0;
  /// `item` is about to be queued for another reason.
  virtual void on_post(const work& item) noexcept = 0;
  /// The caller has given `executor` a job, and keeps it alive.
  virtual void on_submitted(const scheduler& executor) noexcept = 0;
  virtual void on_steal(int victim) noexcept = 0;

 protected:
  ~tracer() = default;
};

/// Null while tracing is off.
extern constinit std::atomic<tracer*> installed_tracer;

/// Acquire pairs with the store that installs it.
inline tracer* active_tracer() noexcept { return installed_tracer.load(std::memory_order_acquire); }

inline void trace_post(const work& item) noexcept {
  if (tracer* const active = active_tracer()) [[unlikely]] {
    active->on_post(item);
  }
}

/// A slice of the thread's time, for the life of a local variable.
class [[nodiscard]] trace_slice {
 public:
  struct parked {};
  struct extended {};

  explicit trace_slice(frame& task) noexcept { begin(&tracer::begin_task, task); }
  explicit trace_slice(const job_state& job) noexcept { begin(&tracer::begin_job, job); }
  explicit trace_slice(parked /*tag*/) noexcept { begin(&tracer::begin_park); }
  trace_slice(extended /*tag*/, const job_state& job) noexcept {
    begin(&tracer::extend_slice, job);
  }
  trace_slice(const trace_slice&) = delete;
  trace_slice& operator=(const trace_slice&) = delete;
  ~trace_slice() {
    if (tracer_ != nullptr) [[unlikely]] {
      tracer_->end_slice();
    }
  }

 private:
  template <class Begin, class... Subject>
  void begin(Begin call, Subject&... subject) noexcept {
    if (tracer_ != nullptr) [[unlikely]] {
      if (!(tracer_->*call)(subject...)) tracer_ = nullptr;
    }
  }

  tracer* tracer_ = active_tracer();
};

}  // namespace weft::detail
