#pragma once

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/detail/tracer.hpp>

#include "tracing/thread_recorder.hpp"

namespace weft::detail {

/// The `tracer`: it passes each call to a recorder of the calling thread's own, made on first use.
class process_recorder final : public tracer {
 public:
  static process_recorder& instance() noexcept;

  void start(std::size_t events_per_thread);
  void stop() noexcept;
  /// Empty if it was never started.
  [[nodiscard]] std::optional<trace_snapshot> snapshot();
  /// Whether events were lost since the start, because a thread found no memory for its recorder.
  [[nodiscard]] bool lacked_memory() noexcept;
  /// In the child of a `fork`: leaves behind all that other threads may have been changing.
  static void abandon() noexcept;

  bool begin_task(frame& task) noexcept override;
  bool begin_job(const job_state& job) noexcept override;
  bool begin_park() noexcept override;
  bool extend_slice(const job_state& job) noexcept override;
  void end_slice() noexcept override;
  void on_wake(const wait& ended) noexcept override;
  void on_post(const work& item) noexcept override;
  void on_submitted(const scheduler& executor) noexcept override;
  void on_steal(int victim) noexcept override;

 private:
  struct thread_entry {
    std::shared_ptr<thread_recorder> recorder;
    time_point ended_at{};
  };

  /// Null without memory, and once the thread has begun to end.
  thread_recorder* own() noexcept;
  thread_recorder* add_this_thread() noexcept;
  /// The destructor of the key.
  static void remove_this_thread(void* recorder) noexcept;

  futex_mutex lock_;
  /// How often it was started. Relaxed: it only lets a thread try again for memory.
  std::atomic<std::uint32_t> starts_{0};
  pthread_key_t exit_key_{};
  std::size_t capacity_ = 0;  // Zero until it starts.
  time_point began_{};
  time_point stopped_ = time_point::max();
  time_point lost_until_ = time_point::min();
  bool lacked_memory_ = false;
  std::vector<unfinished_wait> waits_at_stop_;
  /// The lists exchange their nodes, so a thread needs no memory to end.
  std::list<thread_entry> running_;
  std::list<thread_entry> ended_;  // Oldest first.
};

}  // namespace weft::detail
