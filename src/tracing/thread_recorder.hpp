#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>

#include <weft/coro/detail/atomics.hpp>
#include <weft/coro/detail/frame.hpp>
#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/detail/wait.hpp>

#include "runtime/scheduler_base.hpp"
#include "tracing/event_ring.hpp"
#include "tracing/site_table.hpp"

namespace weft::detail {

/// The events of one thread. Only a thread that saves or restarts the trace ever contends for its
/// lock. The calls are those of `tracer`.
class alignas(cache_line) thread_recorder : public std::enable_shared_from_this<thread_recorder> {
 public:
  /// For the calling thread.
  explicit thread_recorder(std::size_t capacity);

  // On its own thread.

  bool begin_task(frame& task) noexcept;
  bool begin_job(const job_state& job) noexcept;
  bool begin_park() noexcept;
  bool extend_slice(const job_state* job) noexcept;
  void end_slice() noexcept;
  void on_wake(const wait& ended) noexcept;
  void on_post(const work& item) noexcept;
  void on_submitted(const scheduler_base& executor) noexcept;
  void on_steal(int victim) noexcept;

  // Any thread.

  /// Forgets all but the slices that are under way.
  void reset(event_ring::storage fresh) noexcept;
  [[nodiscard]] thread_trace copy();

 private:
  /// Deeper ones count as part of the slice around them.
  static constexpr std::size_t most_nested_slices = 16;

  struct slice {
    trace_event event;
    const job_state* job = nullptr;  // Only an address.
  };

  /// The latest length of a queue. It enters the ring once it is old enough.
  struct sample {
    trace_event event;
    time_point window_end = time_point::min();

    [[nodiscard]] bool is_set() const noexcept { return window_end != time_point::min(); }
  };

  /// That of `task`, or of the nearest awaiter that is the user's.
  const trace_site* site_of(frame& task) noexcept;
  bool begin_slice(trace_event::kind type, const work* item, const trace_site* site,
                   const job_state* job) noexcept;

  // These need the lock.

  void push_last_slice() noexcept;
  trace_event& push_instant(trace_event::kind type, time_point when, const void* item) noexcept;
  void sample_queues(const scheduler_base& executor, time_point now) noexcept;
  void update(sample& latest, const scheduler_base& executor, std::int64_t length,
              time_point now) noexcept;

  futex_mutex lock_;
  event_ring ring_;
  /// The first `depth_` are under way. The next has ended if `has_last_slice_`, and stays out of
  /// the ring for as long as it could be extended.
  std::array<slice, most_nested_slices> slices_;
  std::size_t depth_ = 0;
  bool has_last_slice_ = false;
  sample shared_queue_{.event = {.type = trace_event::kind::shared_queue}};
  sample own_queue_{.event = {.type = trace_event::kind::own_queue}};

  site_table sites_;
  pid_t id_;
  std::string name_;
};

}  // namespace weft::detail
