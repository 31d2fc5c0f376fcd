#pragma once

#include <cstddef>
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
  void end_slice() noexcept override;
  void on_wait(const work* task, const char* what, std::source_location where,
               time_point since) noexcept override;
  void on_post(const work& item) noexcept override;
  void on_submitted(const scheduler& executor) noexcept override;
  void on_steal(int victim) noexcept override;

 private:
  using recorder_list = std::vector<std::shared_ptr<thread_recorder>>;
  struct thread_exit;

  /// Null without memory, and once the thread has begun to end.
  thread_recorder* own() noexcept;
  thread_recorder* add_this_thread() noexcept;
  void remove_this_thread() noexcept;

  futex_mutex lock_;
  std::size_t capacity_ = 0;  // Zero until it starts.
  time_point began_{};
  time_point stopped_ = time_point::max();
  bool lacked_memory_ = false;
  /// Those of threads that have ended come first, oldest first.
  recorder_list recorders_;
  std::ptrdiff_t ended_ = 0;
};

}  // namespace weft::detail
